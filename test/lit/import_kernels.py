"""Prints each function of a file in the hybrid dialect, for `hybrid-opt --split-input-file`, with remarks turned on.

The first line of a function's docstring is its signature. Each paragraph of the lines after that is a schedule, and
the function is printed once with each.
"""

import ast
import re
import subprocess
import sys
from pathlib import Path


def with_schedule(text, schedule):
    escaped = "".join(
        chr(byte) if chr(byte).isalnum() and byte < 128 else f"\\{byte:02X}" for byte in schedule.encode()
    )
    head, others = re.search(r"(func\.func .*?)(?: attributes \{(.*)\})? \{$", text, re.MULTILINE).groups()
    attributes = ", ".join(filter(None, [others, f'hybrid.schedule = "{escaped}"']))
    return re.sub(r"func\.func .*", lambda _: f"{head} attributes {{{attributes}}} {{", text, count=1)


def imported(path, function):
    signature, _, rest = ast.get_docstring(function).partition("\n")
    command = ["hybrid-translate", "--import-hybrid", path, "--mlir-print-debuginfo", "--kernel", function.name]
    text = subprocess.check_output([*command, "--signature", signature], text=True)
    text = text.replace("module {", "module attributes {hybrid.explain} {", 1)
    return [with_schedule(text, schedule) for schedule in rest.strip().split("\n\n")] if rest else [text]


functions = [node for node in ast.parse(Path(sys.argv[1]).read_text()).body if isinstance(node, ast.FunctionDef)]
print("// -----\n".join(module for function in functions for module in imported(sys.argv[1], function)))
