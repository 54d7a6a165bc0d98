// Users' libraries come in both of libstdc++'s string ABIs, so nothing here takes or returns a std::string as such.
#include "custom/extra.h"

#include "custom/binding.h"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

// In the old ABI a string is one pointer, and this precedes its characters.
struct OldHeader {
  size_t length, capacity;
  int references; // Less one; -1 if it may not be shared.
};

// A string passed by value, which arrives by address. In both ABIs it begins with a pointer to its characters.
struct Name {
  const char *text;

  bool isOld() const {
    constexpr size_t inlineOffset = 2 * sizeof(size_t);
    constexpr int fewReferences = 16; // In the new ABI malloc has its block's size there, which is larger.
    if (text == reinterpret_cast<const char *>(this) + inlineOffset)
      return false;
    const OldHeader *header = reinterpret_cast<const OldHeader *>(text) - 1;
    return header->length == std::strlen(text) && header->capacity >= header->length && header->references >= -1 &&
           header->references < fewReferences;
  }
};

// A string returned by value. It is built in the caller's memory, in the caller's ABI, and the caller destroys it.
struct Text {
  Text(const char *text, bool isOld) {
    if (!isOld) {
      new (this) std::string(text);
      return;
    }
    size_t length = std::strlen(text);
    auto *header = new (::operator new(sizeof(OldHeader) + length + 1)) OldHeader{length, length, 0};
    room[0] = std::memcpy(header + 1, text, length + 1);
  }
  Text(const Text &) = delete;

  void *room[sizeof(std::string) / sizeof(void *)];
};

struct KernelData {
  virtual ~KernelData() = default;
};

bool read(const hybrid_value &value, int64_t &out) {
  out = value.kind == HYBRID_VALUE_BOOL ? value.as.boolean : value.as.integer;
  return value.kind == HYBRID_VALUE_INT || value.kind == HYBRID_VALUE_BOOL;
}

bool read(const hybrid_value &value, float &out) {
  out = value.kind == HYBRID_VALUE_INT ? static_cast<float>(value.as.integer) : static_cast<float>(value.as.real);
  return value.kind == HYBRID_VALUE_INT || value.kind == HYBRID_VALUE_FLOAT;
}

bool read(const hybrid_value &value, const char *&out) {
  out = value.kind == HYBRID_VALUE_DTYPE ? hybrid_dtype_name(value.as.dtype) : value.as.string;
  return value.kind == HYBRID_VALUE_STRING || value.kind == HYBRID_VALUE_DTYPE;
}

template <typename T> bool read(const hybrid_value &value, std::vector<T> &out) {
  out.resize(value.kind == HYBRID_VALUE_TUPLE ? value.as.tuple.count : 0);
  for (size_t i = 0; i < out.size(); i++)
    if (!read(value.as.tuple.items[i], out[i]))
      return false;
  return value.kind == HYBRID_VALUE_TUPLE;
}

template <typename T> using Table = std::vector<std::vector<T>>;

} // namespace

// The virtual functions and the first two fields mirror AotExtra in <hybrid/custom_aot_extra.h>.
struct HyExtra {
  HyExtra(const hybrid_attribute *attributes, size_t count) : attributes(attributes), count(count) {
  }
  virtual ~HyExtra() {
    delete data;
  }
  virtual bool has(const Name &name) {
    return find(name) != nullptr;
  }
  virtual bool getBool(const Name &name) {
    return get<int64_t>(name, "a bool") != 0;
  }
  virtual int64_t getInt(const Name &name) {
    return get<int64_t>(name, "an integer");
  }
  virtual float getFloat(const Name &name) {
    return get<float>(name, "a number");
  }
  virtual Text getText(const Name &name) {
    return {get<const char *>(name, "a string"), name.isOld()};
  }
  virtual std::vector<int64_t> getInts(const Name &name) {
    return get<std::vector<int64_t>>(name, "a list of integers");
  }
  virtual std::vector<float> getFloats(const Name &name) {
    return get<std::vector<float>>(name, "a list of numbers");
  }
  virtual Table<int64_t> getIntTable(const Name &name) {
    return get<Table<int64_t>>(name, "a list of lists of integers");
  }
  virtual Table<float> getFloatTable(const Name &name) {
    return get<Table<float>>(name, "a list of lists of numbers");
  }

  const hybrid_value *find(const Name &name) const {
    for (size_t i = 0; i < count; i++)
      if (std::strcmp(attributes[i].name, name.text) == 0)
        return &attributes[i].value;
    return nullptr;
  }

  template <typename T> T get(const Name &name, const char *expected) const {
    const hybrid_value *value = find(name);
    T result{};
    if (!value)
      throw std::runtime_error(std::string("there is no attribute '") + name.text + "'; declare it in reg_info");
    if (!read(*value, result))
      throw std::runtime_error(std::string("the attribute '") + name.text + "' is not " + expected);
    return result;
  }

  std::vector<size_t> workspaces;
  KernelData *data = nullptr;
  const hybrid_attribute *attributes;
  size_t count;
};

HyExtra *hy_extra_create(const hybrid_attribute *attributes, size_t count) {
  return new (std::nothrow) HyExtra(attributes, count);
}

void hy_extra_destroy(HyExtra *extra) {
  delete extra;
}

const size_t *hy_extra_workspaces(const HyExtra *extra, size_t *count) {
  *count = extra->workspaces.size();
  return extra->workspaces.data();
}

bool hy_extra_has_data(const HyExtra *extra) {
  return extra->data != nullptr;
}

bool hy_catch(void (*body)(void *data), void *data, char *message, size_t capacity) {
  try {
    body(data);
    return true;
  } catch (const std::exception &error) {
    std::snprintf(message, capacity, "%s", error.what());
  } catch (const char *text) {
    std::snprintf(message, capacity, "%s", text ? text : "");
  } catch (...) {
    std::snprintf(message, capacity, "one that is no std::exception");
  }
  return false;
}

size_t hy_call_infer_shape(void *function, int *ndims, int64_t **shapes, HyExtra *extra,
                           int64_t shape[HYBRID_MAX_RANK]) {
  auto sizes = reinterpret_cast<std::vector<int64_t> (*)(int *, int64_t **, HyExtra *)>(function)(ndims, shapes, extra);
  std::copy_n(sizes.begin(), std::min<size_t>(sizes.size(), HYBRID_MAX_RANK), shape);
  return sizes.size();
}

int64_t hybrid_private_foreign_attribute(void *extra, const char *name) {
  // A string that is valid in both ABIs, as long as it is only read and copied.
  struct {
    OldHeader header;
    char text[32];
  } characters = {{std::strlen(name), sizeof characters.text - 1, -1}, {}};
  std::snprintf(characters.text, sizeof characters.text, "%s", name);
  struct {
    Name name;
    size_t length, capacity, unused;
  } string = {{characters.text}, characters.header.length, characters.header.capacity, 0};
  return static_cast<HyExtra *>(extra)->getInt(string.name);
}

void hybrid_private_throw(const char *message) {
  throw std::runtime_error(message);
}
