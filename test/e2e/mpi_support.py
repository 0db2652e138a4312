"""Starts Open MPI 4 or 5 on this machine's loopback and shared memory alone."""

import support

SETTINGS = {
    "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader", "OMPI_MCA_osc": "sm",
    "OMPI_MCA_plm_rsh_agent": "false",  # Or it insists that ssh is installed.
    "OMPI_MCA_mpi_yield_when_idle": 1,
    "OMPI_ALLOW_RUN_AS_ROOT": 1, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1,
    "LSAN_OPTIONS": "detect_leaks=0",  # It keeps memory until the process ends.
}


def mpi_environment(plugin=False, **variables):
    # Version 5 refuses this setting, and on one machine uses that channel for nothing.
    if " 4." in support.run("mpirun", "--version").stdout:
        variables["OMPI_MCA_oob_tcp_if_include"] = "lo"
    return support.environment(plugin, **SETTINGS | variables)


def mpirun(ranks, *command, plugin=False, **options):
    return support.run("mpirun", "--oversubscribe", "--bind-to", "none", "--timeout", 500, "-n",
                       ranks, *command, env=mpi_environment(plugin), timeout=600, **options)
