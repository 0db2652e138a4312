"""Running the examples of HDF5_PLUGIN_PATH.md."""

import re
import sys
from pathlib import Path

import support

GUIDE = (support.SOURCE / "HDF5_PLUGIN_PATH.md").read_text()
PROFILES = support.SOURCE / "examples" / "profiles"
INTERPRETERS = {"python": sys.executable, "r": "Rscript -"}


def first_samples():
    """Those that the examples print."""
    return support.read_tables(PROFILES / "root" / "2_0_node1.h5")["node1/Tasks/2"][:3]


def run_guide(*languages):
    """Runs the examples in these languages as one script, in what looks like a built clone."""
    Path("build").mkdir()
    for folder in "bin", "plugins":
        Path("build", folder).symlink_to(support.BUILD / folder)
    Path("python").symlink_to(support.SOURCE / "python")
    support.h5prof("merge", "-j", 2, "-p", PROFILES, "-o", "build/job_2.h5")

    demo, (_, script), *blocks = re.findall(r"```(\w+)\n(.*?)```", GUIDE, re.DOTALL)
    assert demo == ("sh", "scripts/demo\n") and script.startswith("export HDF5_PLUGIN_PATH")
    for language, code in blocks:
        if language == "sh" and language in languages:
            script += code.replace("python3", f"{sys.executable} -B")
        elif language in languages:
            script += f"{INTERPRETERS[language]} <<'END'\n{code}END\n"
    env = support.environment(**support.SANITIZER_HOST)
    return support.run("sh", "-ec", script, env=env, timeout=600).stdout
