# RUN: not hybrid-translate --import-hybrid %s --signature 'float32[4], float16[4], int32[4], uint8[4]' 2>&1 \
# RUN:   | FileCheck %s --implicit-check-not=error:


def types(a, h, n, u):
    # CHECK: :[[#@LINE+1]]:12: error: cannot store a float in 'n', which holds int32; write int32(0.5)
    n[0] = 0.5
    # CHECK: :[[#@LINE+1]]:5: error: cannot store a float in 'n', which holds int32; write int32(...)
    n[0] *= 0.5
    # CHECK: :[[#@LINE+1]]:19: error: the literal 256 does not fit in uint8
    u[0] = u[1] + 256
    # CHECK: :[[#@LINE+1]]:12: error: the literal 18446744073709551616 does not fit in int32; write it as a float
    n[0] = 18446744073709551616
    # CHECK: :[[#@LINE+1]]:12: error: cannot store a float64 in 'n', which holds int32; write int32(n[1] / n[2])
    n[0] = n[1] / n[2]
    # CHECK: :[[#@LINE+1]]:12: error: '^' needs integers, but 'a[1]' is a float32; a power is written '**'
    a[0] = a[1] ^ 2
    # CHECK: :[[#@LINE+1]]:14: error: a float32 cannot be an index; write int(a[1])
    a[0] = a[a[1]]
    # CHECK: :[[#@LINE+1]]:20: error: unknown dtype 'flaot32'; did you mean 'float32'?
    a[0] = cast(1, "flaot32")
    # CHECK: :[[#@LINE+1]]:18: error: this string is not a number
    a[0] = float("many")
