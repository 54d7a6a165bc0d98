# RUN: %opt-kernels --hybrid-neutral-pipeline --hybrid-gpu-split-triangles | FileCheck %s


# CHECK-LABEL: func @substitute
# CHECK:       affine.for %[[STRIP:.*]] = 0 to 512 step 32 {
# CHECK:         affine.for %{{.*}} = 0 to {{.*}}(%[[STRIP]]) {
# CHECK:         affine.for %{{.*}} = {{.*}}(%[[STRIP]]) to affine_map<(d0) -> (d0)>(%{{.*}}) {
def substitute(lower, x):
    "float32[512,512], float32[512,4096]"
    for c in range(4096):
        for i in range(512):
            for j in range(i):
                x[i, c] -= lower[i, j] * x[j, c]
