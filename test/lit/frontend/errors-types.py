# RUN: not hybrid-translate --import-hybrid %s --signature 'float32[4], float16[4], int32[4], uint8[4]' 2>&1 \
# RUN:   | FileCheck %s --implicit-check-not=error:


def types(a, h, n, u):
    # CHECK: :[[#@LINE+1]]:12: error: cannot add float32 and float16; write float32(h[1])
    a[0] = a[1] + h[1]
    # CHECK: :[[#@LINE+1]]:12: error: cannot multiply int32 and float32; write float32(n[1])
    a[0] = n[1] * a[1]
    # CHECK: :[[#@LINE+1]]:13: error: cannot apply '+=' to float16 and float32; write float16(a[0])
    h[0] += a[0]
    # CHECK: :[[#@LINE+1]]:12: error: cannot choose between float32 and float16; write float32(h[1])
    a[0] = a[1] if a[2] > 0 else h[1]
    # CHECK: :[[#@LINE+1]]:12: error: cannot store a float16 in 'a', which holds float32; write float32(h[0])
    a[0] = h[0]
    # CHECK: :[[#@LINE+1]]:12: error: cannot store a float in 'n', which holds int32; write int32(0.5)
    n[0] = 0.5
    # CHECK: :[[#@LINE+1]]:5: error: cannot store a float in 'n', which holds int32; write int32(...)
    n[0] *= 0.5
    # CHECK: :[[#@LINE+1]]:12: error: float16 cannot hold this literal exactly; to round it, write float16(0.1)
    h[0] = 0.1
    # CHECK: :[[#@LINE+1]]:19: error: the literal 256 does not fit in uint8
    u[0] = u[1] + 256
    # CHECK: :[[#@LINE+1]]:12: error: the literal 18446744073709551616 does not fit in int32; write it as a float
    n[0] = 18446744073709551616
    # CHECK: :[[#@LINE+1]]:12: error: '/' does not divide int32 values; write '//' to round down, or cast them with float32(...)
    n[0] = n[1] / n[2]
    # CHECK: :[[#@LINE+1]]:12: error: '^' needs integers, but 'a[1]' is a float32; a power is written '**'
    a[0] = a[1] ^ 2
    # CHECK: :[[#@LINE+1]]:17: error: sqrt() needs a float, not an int32; write float32(n[0])
    a[0] = sqrt(n[0])
    # CHECK: :[[#@LINE+1]]:14: error: a float32 cannot be an index; write int(a[1])
    a[0] = a[a[1]]
    x = a[0]
    # CHECK: :[[#@LINE+1]]:9: error: cannot assign an int32 to 'x', which is float32 for life; write float32(n[0])
    x = n[0]
    y = 0.5
    # CHECK: :[[#@LINE+1]]:9: error: cannot assign an int32 to 'y', which is float for life; write float32(n[0])
    y = n[0]
    s = 0.0
    for i in range(4):
        # CHECK: :[[#@LINE+1]]:14: error: 's' starts from a Python number, so it cannot become float16; write float32(h[i]), or to keep it in half precision start it from float16(...)
        s += h[i]
    # CHECK: :[[#@LINE+1]]:20: error: unknown dtype 'flaot32'; did you mean 'float32'?
    a[0] = cast(1, "flaot32")
    # CHECK: :[[#@LINE+1]]:18: error: this string is not a number
    a[0] = float("many")
