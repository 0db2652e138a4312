import static hdf.hdf5lib.H5.*;
import static hdf.hdf5lib.HDF5Constants.*;

/**
 * Usage: JavaHost INPUT TABLE FIELD OUTPUT
 *
 * Reads one field of a table, as HDFView does, and writes it through the filter as /data.
 */
public class JavaHost {
    static final int FILTER_ID = 48371;

    static double[] readField(String path, String table, String field) throws Exception {
        long file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
        long dataset = H5Dopen(file, table, H5P_DEFAULT);
        long type = H5Tcreate(H5T_COMPOUND, Double.BYTES);
        H5Tinsert(type, field, 0, H5T_NATIVE_DOUBLE);
        double[] values = new double[(int) H5Sget_simple_extent_npoints(H5Dget_space(dataset))];
        H5Dread_double(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);

        String[] name = {""};
        H5Pget_filter(H5Dget_create_plist(dataset), 0, new int[1], new long[] {20}, new int[20],
                      120, name, new int[1]);
        System.out.println(name[0]);
        return values;
    }

    static void write(String path, double[] values) throws Exception {
        long[] dims = {values.length};
        long dcpl = H5Pcreate(H5P_DATASET_CREATE);
        H5Pset_chunk(dcpl, 1, dims);
        H5Pset_filter(dcpl, FILTER_ID, H5Z_FLAG_MANDATORY, 1, new int[] {0});
        long file = H5Fcreate(path, H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT);
        long dataset = H5Dcreate(file, "data", H5T_NATIVE_DOUBLE, H5Screate_simple(1, dims, null),
                                 H5P_DEFAULT, dcpl, H5P_DEFAULT);
        H5Dwrite_double(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
        H5Dclose(dataset);
        H5Fclose(file);
    }

    public static void main(String[] arguments) throws Exception {
        write(arguments[3], readField(arguments[0], arguments[1], arguments[2]));
    }
}
