"""Runs the examples on a page of the manual."""

import contextlib
import re
import runpy
import subprocess
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def run_page(name, folder, with_commands=False):
    """Its Python blocks are one script. Any other whose first line is a comment with a file's name is that file.

    Its shell blocks, if they are to run, do so before the script.
    """
    script = ""
    for language, text in re.findall(r"^```(\w+)\n(.*?)^```$", (DOCS / name).read_text(), re.M | re.S):
        if language == "python":
            script += text
        elif language == "sh" and with_commands:
            subprocess.run(["sh", "-ec", text], cwd=folder, check=True)
        elif named := re.match(r"(?://|#) (\w+\.\w+)\n", text):
            (Path(folder) / named[1]).write_text(text)
    assert "assert" in script
    (Path(folder) / "page.py").write_text(script)
    with contextlib.chdir(folder):
        runpy.run_path(str(Path(folder) / "page.py"))
