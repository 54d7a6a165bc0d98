# RUN: python3 %s | FileCheck %s
# Mistakes and limits that end a run, or that no text file can hold. Each gets a run of its own.
import subprocess


def body(*lines):
    return "def k(a):\n" + "".join(f"    {line}\n" for line in lines)


def refused(text):
    command = ["hybrid-translate", "--import-hybrid", "--signature", "float32[4]"]
    run = subprocess.run(command, input=text.encode() if isinstance(text, str) else text, capture_output=True)
    print("status", run.returncode, run.stderr.decode(errors="replace").partition("\n")[0])


# CHECK: status 1 <stdin>:2:17: error: the text is not valid UTF-8 here; save it as UTF-8, or name its encoding in a first line such as '# coding: gbk'
refused(b"def k(a):\n    a[0] = 1  # \xe9\n")
# CHECK-NEXT: status 1 <stdin>:3:17: error: the text is not valid gbk here
refused(b"# coding: gbk\ndef k(a):\n    a[0] = 1  # \x81\n")
# CHECK-NEXT: status 1 <stdin>:2:13: error: source code cannot contain null bytes
refused("def k(a):\n    a[0] = 1\0\n")
# CHECK-NEXT: status 1 <stdin>:3:3: error: unindent does not match any outer indentation level
refused("def k(a):\n    a[0] = 1\n  a[1] = 2\n")
# CHECK-NEXT: status 1 <stdin>:3:9: error: inconsistent use of tabs and spaces in indentation
refused("def k(a):\n\ta[0] = 1\n        a[1] = 2\n")
# CHECK-NEXT: status 1 <stdin>:2:1: error: expected an indented block
refused("def k(a):\npass\n")
# CHECK-NEXT: status 1 <stdin>:1:9: error: invalid syntax: expected ')' before 'b'
refused("def k(a b):\n    pass\n")
# CHECK-NEXT: status 1 <stdin>:1:12: error: a parameter without a default follows one with a default
refused("def k(a=1, b):\n    pass\n")
# CHECK-NEXT: status 1 hybrid-translate: error: <stdin> has no function to use as a kernel
refused("x = 1\n")
# CHECK-NEXT: status 1 <stdin>:2:14: error: a backslash must end its line, and another line must follow
refused(body("a[0] = 1 \\ + 2"))
# CHECK-NEXT: status 1 <stdin>:2:12: error: invalid non-printable character U+0001
refused(body("a[0] = \x01"))
# CHECK-NEXT: status 1 <stdin>:2:14: error: invalid character '，' (U+FF0C); did you mean ','?
refused(body("a[0] = (1，2)"))
# CHECK-NEXT: status 1 <stdin>:2:14: error: invalid character '€' (U+20AC)
refused(body("a[0] = 1 € 2"))
# CHECK-NEXT: status 1 <stdin>:2:14: error: ']' does not match the '(' on line 2
refused(body("a[0] = (1]"))
# CHECK-NEXT: status 1 <stdin>:2:12: error: '(' was never closed
refused(body("a[0] = (1"))
# CHECK-NEXT: status 1 <stdin>:2:12: error: a decimal integer cannot start with 0; write 0o for octal
refused(body("a[0] = 010"))
# CHECK-NEXT: status 1 <stdin>:2:16: error: unterminated string
refused(body("a[0] = f'{a'"))
# CHECK-NEXT: status 1 <stdin>:2:14: error: a single '}' is not allowed in an f-string
refused(body("a[0] = f'}'"))
# CHECK-NEXT: status 1 <stdin>:2:5: error: cannot assign to this expression
refused(body("a[0] + 1 = 2"))
# CHECK-NEXT: status 1 <stdin>:2:21: error: positional argument follows keyword argument
refused(body("a[0] = min(x=1, 2)"))
# CHECK-NEXT: status 1 <stdin>:2:5: error: a tuple cannot be the target of '+='
refused(body("a[0], a[1] += 1"))
# CHECK-NEXT: status 1 <stdin>:2:5: error: cannot assign to an attribute; write x = x.reshape(...)
refused(body("a.shape = 1"))
# CHECK-NEXT: status 1 <stdin>:2:12: error: 'a[0]' is a float32, but an array is needed here
refused(body("a[0] = a[0] @ a[1]"))
# CHECK-NEXT: status 1 <stdin>:2:12: error: 'is' compares only with None, or two flags, dtypes or arrays; write '=='
refused(body("a[0] = a[0] is 1"))
# CHECK-NEXT: status 1 <stdin>:2:23: error: the literal 9223372036854775808 does not fit in int64; only uint64 holds it
refused(body("a[0] = int64(1) + 9223372036854775808"))
# CHECK-NEXT: status 1 <stdin>:3:12: error: nothing limits the shape of 't' before the kernel runs, which only a plain call from Python allows; make an array of the largest size beforehand, and use a slice of it such as keep[:count]
refused(body("t = allocate((int(a[0]),))", "return t"))
# CHECK-NEXT: status 1 <stdin>:2:20: error: a grid has at most 100 axes
refused(body("for at in grid((1,) * 500):", "    pass"))
# CHECK-NEXT: status 1 <stdin>:3:12: error: 'np.unique' is not available in a kernel; sort outside the kernel, or write an insertion sort or a merge sort with 'while'
refused("import numpy as np\n" + body("a[0] = np.unique(a)"))
# CHECK-NEXT: status 1 <stdin>:3:12: error: 'N' is an int, which has no attribute 'shapes' in a kernel
refused("N = 3\n" + body("a[0] = N.shapes"))
# CHECK-NEXT: status 1 <stdin>:2:12: error: this call of 'exp' is recursive, and a kernel cannot recurse; to call the built-in of that name, rename the function
refused("def exp(x):\n    return exp(x)\n" + body("a[0] = exp(a[1])"))
# CHECK-NEXT: status 1 hybrid-translate: error: <stdin> is larger than the limit of 16 MiB of source
refused("#" * (17 << 20))
# CHECK-NEXT: status 1 <stdin>:2:112: error: brackets are nested deeper than the limit of 100
refused(body("a[0] = " + "(" * 101 + "1" + ")" * 101))
# CHECK-NEXT: status 1 <stdin>:2:5: error: this statement is past the limit of 10,000 operators in one expression
refused(body("a[0] = 1" + " + a[0]" * 10_001))
# CHECK-NEXT: status 1 <stdin>:102:105: error: blocks are nested deeper than the limit of 100
refused(body(*[" " * n + "if a[0]:" for n in range(101)], " " * 101 + "pass"))
# CHECK-NEXT: status 1 <stdin>:302:5: error: run-time conditions are nested deeper than the limit of 300, with each 'elif' as one level
refused(body("if a[0]: pass", *["elif a[0]: pass"] * 301))
# CHECK-NEXT: status 1 <stdin>:2:14: error: unrolling this would pass the limit of 100,000 statements; use range
refused(body("for i in const_range(200_000):", "    pass"))
# CHECK-NEXT: status 1 <stdin>:3:18: error: unrolling this would pass the limit of 100,000 statements; use range
refused(body("for i in const_range(400):", "    for j in const_range(400):", "        pass"))
# CHECK-NEXT: status 1 <stdin>:2:9: error: this tuple is past the limit of 100,000 items, or of 100 levels
refused(body("t = (0,) * 200_000"))
# CHECK-NEXT: status 1 <stdin>:200:12: error: calls are nested deeper than the limit of 100; a kernel cannot recurse
refused("".join(f"def f{n}(x):\n    return f{n + 1}(x)\n" for n in range(102)) + body("a[0] = f0(1)"))
