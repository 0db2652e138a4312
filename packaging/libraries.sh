# shellcheck shell=bash
# What the tarball and the wheel need to know of the libraries that they carry.

# Usage: needed_libraries BINARY...
# Prints the name and path of each library that the binaries need, except the C library.
needed_libraries() {
    local name path
    local c_library='^(linux-vdso|ld-linux.*|libc|libm|libmvec|libdl|libpthread|librt|libresolv|libutil)\.so'
    ldd "$@" | sed -n 's/^\t\(.*\) => \(.*\)/\1 \2/p' | sed 's/ (0x[0-9a-f]*)$//' | sort -u |
        while read -r name path; do
            [[ ! ${name##*/} =~ $c_library ]] || continue
            [[ -f $path ]] || { echo "$name: $path" >&2 && exit 1; }
            echo "$name $path"
        done
}

# Usage: copy_license LIBRARY FOLDER
copy_license() {
    local library package record licenses=$2
    library=$(realpath "$1")
    record=$(grep -lsF "\"lib/${library##*/}\"" "${library%/*}"/../conda-meta/*.json) || true
    if [[ $record ]]; then
        package=$(grep -oP '"extracted_package_dir": "\K[^"]+' "$record")
        mkdir -p "$licenses/${package##*/}"
        cp "$package/info/about.json" "$licenses/${package##*/}"
        [[ ! -d $package/info/licenses ]] || cp -r "$package/info/licenses/." "$licenses/${package##*/}"
    elif package=$(dpkg-query -S "*${library#/usr}" 2>/dev/null); then
        install -D -m 644 "/usr/share/doc/${package%%:*}/copyright" "$licenses/${package%%:*}/copyright"
    else
        echo "Add the licence of $library before you pass this package on." >&2
    fi
}
