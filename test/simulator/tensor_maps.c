/* Tensor maps, and the bulk copies of their boxes to and from shared memory. */
#include "test/simulator/simulator.h"

#include <string.h>

enum { SUCCESS, INVALID_VALUE, NOT_SUPPORTED = 801 };
enum { MOST_AXES = 5, CHUNK = 16, LONGEST_BOX = 256, LONGEST_STEP = 8, MAP_ALIGNMENT = 64, BOX_ALIGNMENT = 128 };
enum { FIRST_FLOAT_TYPE = 6, SWIZZLES = 4, PROMOTIONS = 4, SIGNATURE = 0x70614D54 };

/* Axis 0 is the contiguous one. */
typedef struct TensorMap {
  uint64_t address, sizes[MOST_AXES], strides[MOST_AXES];
  uint32_t signature;
  uint16_t box[MOST_AXES]; /* The elements that are copied, which lie `steps` apart. */
  uint8_t steps[MOST_AXES], rank, swizzle, fill;
} TensorMap;
_Static_assert(sizeof(TensorMap) <= 128, "it must fit a CUtensorMap");

__attribute__((visibility("default"))) unsigned
cuTensorMapEncodeTiled(void *encoded, unsigned type, uint32_t rank, void *address, const uint64_t *sizes,
                       const uint64_t *strides, const uint32_t *box, const uint32_t *steps, unsigned interleave,
                       unsigned swizzle, unsigned promotion, unsigned fills_nan);

unsigned cuTensorMapEncodeTiled(void *encoded, unsigned type, uint32_t rank, void *address, const uint64_t *sizes,
                                const uint64_t *strides, const uint32_t *box, const uint32_t *steps,
                                unsigned interleave, unsigned swizzle, unsigned promotion, unsigned fills_nan) {
  static const uint8_t element_bytes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2};
  if (type >= HY_COUNT(element_bytes) || interleave || swizzle >= SWIZZLES || steps[0] != 1)
    return NOT_SUPPORTED;
  uint32_t row_bytes = box[0] * element_bytes[type];
  if ((uintptr_t)encoded % MAP_ALIGNMENT || rank == 0 || rank > MOST_AXES || (uintptr_t)address % CHUNK ||
      row_bytes % CHUNK || (swizzle && row_bytes > (unsigned)CHUNK << swizzle) || promotion >= PROMOTIONS ||
      fills_nan > (type >= FIRST_FLOAT_TYPE))
    return INVALID_VALUE;
  if (swizzle && row_bytes < (unsigned)CHUNK << swizzle) /* Nothing that we have checked shows this layout. */
    return NOT_SUPPORTED;
  TensorMap map = {(uintptr_t)address, .signature = SIGNATURE, .rank = (uint8_t)rank, .swizzle = (uint8_t)swizzle,
                   .fill = fills_nan ? GARBAGE : 0};
  for (uint32_t axis = 0; axis < rank; axis++) {
    if (sizes[axis] == 0 || sizes[axis] > UINT64_C(1) << 32 || box[axis] == 0 || box[axis] > LONGEST_BOX ||
        steps[axis] == 0 || steps[axis] > LONGEST_STEP ||
        (axis > 0 && (strides[axis - 1] % CHUNK || strides[axis - 1] >> 40)))
      return INVALID_VALUE;
    map.sizes[axis] = sizes[axis];
    map.strides[axis] = axis > 0 ? strides[axis - 1] : element_bytes[type];
    map.box[axis] = (uint16_t)((box[axis] + steps[axis] - 1) / steps[axis]);
    map.steps[axis] = (uint8_t)steps[axis];
  }
  memcpy(encoded, &map, sizeof map);
  return SUCCESS;
}

static TensorMap map_at(const Thread *thread, const Function *kernel, uint64_t address) {
  TensorMap map;
  if (address < GLOBAL_WINDOW && address - LOCAL_WINDOW >= kernel->parameter_bytes)
    sim_report("a tensor map that is neither a parameter nor in global memory");
  sim_check_alignment(address, MAP_ALIGNMENT);
  memcpy(&map, sim_read((Accessor){thread}, address, sizeof map), sizeof map);
  if (map.signature != SIGNATURE)
    sim_report("a tensor map that the driver did not encode");
  return map;
}

/* Finds the box's chunk of that number in the tensor, and gives how many of its bytes are inside. */
static uint64_t locate_chunk(const TensorMap *map, const int64_t *corner, uint64_t chunk, uint64_t *address) {
  uint64_t row_chunks = map->box[0] * map->strides[0] / CHUNK, row_bytes = map->sizes[0] * map->strides[0];
  uint64_t offset = (uint64_t)corner[0] * map->strides[0] + chunk % row_chunks * CHUNK, row = chunk / row_chunks;
  *address = map->address + offset;
  for (int axis = 1; axis < map->rank; row /= map->box[axis++]) {
    uint64_t index = (uint64_t)corner[axis] + row % map->box[axis] * map->steps[axis];
    if (index >= map->sizes[axis])
      return 0;
    *address += index * map->strides[axis];
  }
  return offset >= row_bytes ? 0 : row_bytes - offset < CHUNK ? row_bytes - offset : CHUNK;
}

/* A load is `[tile], [map, {corner}], [mbarrier]`, and a store `[map, {corner}], [tile]`. */
void sim_copy_box(Thread *thread, const Function *kernel, const Instruction *at) {
  bool stores = HAS(at, bulk_group);
  TensorMap map = map_at(thread, kernel, sim_operand(thread->registers, at, !stores));
  if (at->count != map.rank + 2 + !stores)
    sim_report("a bulk copy of another rank than its tensor map");
  uint64_t tile = sim_address(thread->registers, at, stores ? at->count - 1 : 0), bytes = map.strides[0];
  int64_t corner[MOST_AXES] = {0};
  for (int axis = 0; axis < map.rank; axis++) {
    corner[axis] = (int32_t)sim_operand(thread->registers, at, 1 + !stores + axis);
    bytes *= map.box[axis];
    if (stores && corner[axis] < 0)
      sim_report("a bulk store with a negative coordinate");
  }
  sim_check_alignment(tile, BOX_ALIGNMENT);
  sim_check_alignment((uint64_t)corner[0] * map.strides[0], CHUNK);
  Accessor reader, writer;
  sim_begin_bulk_copy(thread, at, &reader, &writer);
  for (uint64_t chunk = 0; chunk < bytes / CHUNK; chunk++) {
    uint64_t address, inside = locate_chunk(&map, corner, chunk, &address);
    uint64_t place = sim_swizzle(tile + chunk * CHUNK, CHUNK << map.swizzle);
    unsigned char data[CHUNK];
    memset(data, map.fill, sizeof data);
    if (inside)
      memcpy(data, sim_read(reader, stores ? place : address, inside), inside);
    if (inside || !stores)
      sim_write(writer, stores ? address : place, data, stores ? inside : CHUNK);
  }
  if (!stores)
    sim_complete_bytes(thread, sim_address(thread->registers, at, at->count - 1), bytes);
}
