/* Memory for outputs: aligned, and kept for the next call.
 *
 * malloc hands a large block back to the system when it is freed, and touching its successor's fresh pages can cost
 * more than the kernel. NumPy calls an allocator with the GIL held, which guards the spare blocks. */
#include "native.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
  OWN_MEMORY_FROM = 16 << 10, /* Below this, switching allocators costs more than it gains. */
  HUGE_PAGES_FROM = 4 << 20,
  PAGE_BYTES = 4096,
  /* Where the data starts in its page. NumPy's large arrays start near 0, and a load stalls on an earlier store whose
   * address has the same low 12 bits. */
  DATA_OFFSET = PAGE_BYTES / 2,
  MAX_SPARE_BLOCKS = 8,
  MAX_SPARE_BYTES = 256 << 20
};

typedef struct Block {
  size_t capacity;
} Block;

static struct {
  Block *blocks[MAX_SPARE_BLOCKS]; /* Oldest first. */
  int count;
  size_t bytes;
} spare;

static Block *block_of(void *data) {
  return (Block *)((char *)data - DATA_OFFSET);
}

static Block *take_spare(int position) {
  Block *block = spare.blocks[position];
  for (spare.count--; position < spare.count; position++)
    spare.blocks[position] = spare.blocks[position + 1];
  spare.bytes -= block->capacity;
  return block;
}

static void *allocate(void *Py_UNUSED(context), size_t bytes) {
  for (int position = spare.count - 1; position >= 0; position--)
    if (spare.blocks[position]->capacity >= bytes && spare.blocks[position]->capacity - bytes <= bytes / 4)
      return (char *)take_spare(position) + DATA_OFFSET;
  void *memory = NULL;
  if (bytes > SIZE_MAX / 2 || posix_memalign(&memory, PAGE_BYTES, DATA_OFFSET + bytes) != 0)
    return NULL;
  if (bytes >= HUGE_PAGES_FROM)
    madvise(memory, DATA_OFFSET + bytes, MADV_HUGEPAGE);
  ((Block *)memory)->capacity = bytes;
  return (char *)memory + DATA_OFFSET;
}

static void release(void *Py_UNUSED(context), void *data, size_t Py_UNUSED(bytes)) {
  if (!data)
    return;
  Block *block = block_of(data);
  if (block->capacity > MAX_SPARE_BYTES) {
    free(block);
    return;
  }
  while (spare.count == MAX_SPARE_BLOCKS || spare.bytes + block->capacity > MAX_SPARE_BYTES)
    free(take_spare(0));
  spare.blocks[spare.count++] = block;
  spare.bytes += block->capacity;
}

static void *allocate_zeros(void *context, size_t count, size_t size) {
  size_t bytes = 0;
  void *data = __builtin_mul_overflow(count, size, &bytes) ? NULL : allocate(context, bytes);
  return data ? memset(data, 0, bytes) : NULL;
}

static void *resize(void *context, void *data, size_t bytes) {
  void *moved = allocate(context, bytes);
  if (moved && data) {
    memcpy(moved, data, bytes < block_of(data)->capacity ? bytes : block_of(data)->capacity);
    release(context, data, 0);
  }
  return moved;
}

PyObject *hy_create_allocator(void) {
  static PyDataMem_Handler handler = {"hybrid", 1, {NULL, allocate, allocate_zeros, resize, release}};
  return PyCapsule_New(&handler, "mem_handler", NULL);
}

static PyObject *new_array(const hybrid_result *result) {
  npy_intp shape[HYBRID_MAX_RANK];
  for (int axis = 0; axis < result->ndim; axis++)
    shape[axis] = result->shape[axis];
  PyArray_Descr *descr = hy_dtype_to_numpy(result->dtype);
  return descr ? PyArray_NewFromDescr(&PyArray_Type, descr, result->ndim, shape, NULL, NULL, 0, NULL) : NULL;
}

PyObject *hy_new_output(const hybrid_result *result) {
  if (result->bytes < OWN_MEMORY_FROM)
    return new_array(result);
  PyObject *usual = PyDataMem_SetHandler(hy_module.allocator);
  if (!usual)
    return NULL;
  PyObject *array = new_array(result);
  PyObject *class, *error, *traceback;
  PyErr_Fetch(&class, &error, &traceback);
  PyObject *ours = PyDataMem_SetHandler(usual);
  if (!ours)
    Py_CLEAR(array);
  if (class)
    PyErr_Restore(class, error, traceback);
  Py_XDECREF(ours);
  Py_DECREF(usual);
  return array;
}
