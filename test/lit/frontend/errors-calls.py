# RUN: not hybrid-translate --import-hybrid %s --kernel calls --signature 'float32[4], int32[4]' 2>&1 \
# RUN:   | FileCheck %s --implicit-check-not=error: --implicit-check-not=note:


def scale(x, factor=2):
    return x * factor


def calls(a, n):
    a[0] = scale()
    a[0] = scale(1, 2, 3)
    a[0] = scale(1, fctor=2)
    a[0] = scale(1, x=2)
    a[0] = sqrt(1, 2)
    a[0] = sqrt(x=1)
    a[0] = a(0)
    a[0] = forever(a[0])
    a[0] = partial(a[0])
    a[0] = uneven(a[0])
    total(a[0])


def forever(x):
    return forever(x)


def partial(x):
    if x > 0:
        return x


def uneven(x):
    if x > 0:
        return x, x
    return x


def total(*values):
    pass


# CHECK: errors-calls.py:10:12: error: scale() is missing the argument 'x'
# CHECK: errors-calls.py:11:12: error: scale() takes at most 2 arguments, but 3 are given
# CHECK: errors-calls.py:12:21: error: scale() has no keyword 'fctor'; did you mean 'factor'?
# CHECK: errors-calls.py:13:21: error: scale() is given 'x' twice
# CHECK: errors-calls.py:14:12: error: sqrt() takes 1 argument, but 2 are given
# CHECK: errors-calls.py:15:17: error: sqrt() takes no keywords but 'out'
# CHECK: errors-calls.py:16:12: error: 'a' is a tensor of rank 1, but a function is needed here
# CHECK: errors-calls.py:24:12: error: this call of 'forever' is recursive, and a kernel cannot recurse
# CHECK: errors-calls.py:17:12: note: in this call of 'forever'
# CHECK: errors-calls.py:27:5: error: 'partial' returns a float32 on some paths and nothing on others
# CHECK: errors-calls.py:18:12: note: in this call of 'partial'
# CHECK: errors-calls.py:33:5: error: the function returns a tuple of 2 on one side of this run-time condition and a float32 on the other; return the same kinds of thing
# CHECK: errors-calls.py:19:12: note: in this call of 'uneven'
# CHECK: errors-calls.py:38:11: error: '*' and '**' parameters are not supported in a kernel; pass a tuple
# CHECK: errors-calls.py:20:5: note: in this call of 'total'
