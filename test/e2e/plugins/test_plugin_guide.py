"""HDF5_PLUGIN_PATH.md works as written."""

import re
import sys
from pathlib import Path

import support

GUIDE = (support.SOURCE / "HDF5_PLUGIN_PATH.md").read_text()


def test_its_commands_show_values():
    Path("build").mkdir()
    for folder in "bin", "plugins":
        Path("build", folder).symlink_to(support.BUILD / folder)
    profiles = support.SOURCE / "examples" / "profiles"
    support.h5prof("merge", "-j", 2, "-p", profiles, "-o", "build/job_2.h5")

    demo, *blocks = re.findall(r"```(sh|python)\n(.*?)```", GUIDE, re.DOTALL)
    assert demo == ("sh", "scripts/demo\n")
    script = "".join(code if language == "sh" else f"{sys.executable} <<'END'\n{code}END\n"
                     for language, code in blocks)
    output = support.run("sh", "-ec", script, env=support.environment(**support.SANITIZER_HOST))

    first = support.read_tables(profiles / "root" / "2_0_node1.h5")["node1/Tasks/2"][:3]
    assert str(first["EpochTime"][2]) in output.stdout and str(first["RSS"]) in output.stdout
    assert Path("build/job_2_gzip.h5").exists()
