/* Runs product.py, translated for open sizes, on the matrices of main.mlir, and then on too few rows. */
#include <hybrid/runtime.h>

#include <stdio.h>

int main(void) {
  static float a[100][100], c[100][100];
  for (int i = 0; i < 100; i++)
    for (int j = 0; j < 100; j++)
      a[i][j] = (float)(i + j);
  hybrid_slot slots[] = {
      {.data = a, .sizes = {100, 100}}, {.data = a, .sizes = {100, 100}}, {.data = c, .sizes = {100, 100}}};
  hybrid_fault fault;
  if (hybrid_runtime_call(hybrid_run, slots, 2, &fault))
    printf("c[99, 99] = %.0f\n", c[99][99]);
  slots[1].sizes[0] = 60;
  if (!hybrid_runtime_call(hybrid_run, slots, 2, &fault))
    printf("%s: %s\n", fault.error, fault.message);
  return 0;
}
