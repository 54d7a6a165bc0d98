# The same vector code serves each instruction set, at its own width.
# DEFINE: %{schedule} = %opt-kernels --hybrid-neutral-pipeline --hybrid-cpu-scheduling-pipeline
# DEFINE: %{check} = FileCheck %s --implicit-check-not=hybrid.lanes --implicit-check-not=hybrid.copies
# RUN: %{schedule}=cpu=x86-64-v3 | %{check} -DLANES=8
# RUN: %{schedule}=cpu=x86-64-v4 | %{check} -DLANES=16
# RUN: %{schedule}=cpu=neoverse-v1 | %{check} -DLANES=4


# CHECK-LABEL:   func @distances
# CHECK:         hybrid.tasks
# CHECK-COUNT-8: math.absf {{.*}} : vector<[[LANES]]xf32>
def distances(a, b, d):
    "float32[M,K], float32[N,K], float32[M,N]"
    for i, j, k in grid((len(a), len(b), a.shape[1])):
        d[i, j] += abs(a[i, k] - b[j, k])


# CHECK-LABEL: func @row_maxima
# CHECK:       hybrid.tasks
# CHECK:       arith.maximumf {{.*}} : vector<[[LANES]]xf32>
def row_maxima(a, top):
    "float32[2048,1000], float32[2048]"
    for i, j in grid(a.shape):
        top[i] = max(top[i], a[i, j])


# CHECK-LABEL: func @scan_down_columns
# CHECK:       arith.mulf {{.*}} : vector<[[LANES]]xf32>
def scan_down_columns(a):
    "float32[1000,1024]"
    for j in range(1024):
        for i in range(1, 1000):
            a[i, j] = a[i - 1, j] * a[i, j] + 1
