#include "custom/traits.h"

#include "support/list.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* The loader does not read sections, so a file that it accepts may still have bad ones. */
typedef struct Elf {
  const char *bytes;
  size_t size;
  const Elf64_Shdr *sections;
  size_t section_count;
} Elf;

static bool holds(const Elf *elf, uint64_t offset, uint64_t bytes) {
  return offset <= elf->size && bytes <= elf->size - offset;
}

/* 0 if the section does not lie in the file as an array of such entries. */
static size_t entry_count(const Elf *elf, const Elf64_Shdr *section, size_t entry_bytes) {
  bool is_sound = holds(elf, section->sh_offset, section->sh_size) && (entry_bytes == 1 || section->sh_offset % 8 == 0);
  return is_sound ? section->sh_size / entry_bytes : 0;
}

static const char *string_at(const Elf *elf, size_t table, uint64_t offset) {
  size_t bytes = table < elf->section_count ? entry_count(elf, &elf->sections[table], 1) : 0;
  const char *start = bytes ? elf->bytes + elf->sections[table].sh_offset : NULL;
  return offset < bytes && start[bytes - 1] == '\0' ? start + offset : "";
}

static bool starts_with(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_system_library(const char *name) {
  static const char *const prefixes[] = {"libc.",    "libm.",  "libmvec.",    "libstdc++.", "libgcc_s.",
                                         "libgomp.", "libdl.", "libpthread.", "librt.",     "ld-linux"};
  for (int i = 0; i < HY_COUNT(prefixes); i++)
    if (starts_with(name, prefixes[i]))
      return true;
  return false;
}

static bool has_own_needs(const Elf *elf, const Elf64_Shdr *section) {
  for (size_t i = 0; i < entry_count(elf, section, sizeof(Elf64_Dyn)); i++) {
    const Elf64_Dyn *entry = (const Elf64_Dyn *)(elf->bytes + section->sh_offset) + i;
    if (entry->d_tag == DT_NEEDED && !is_system_library(string_at(elf, section->sh_link, entry->d_un.d_val)))
      return true;
  }
  return false;
}

/* nvcc links the runtime into each library, and hides its functions from dlsym. */
static void read_symbols(const Elf *elf, const Elf64_Shdr *section, uintptr_t base, HyTraits *traits) {
  for (size_t i = 0; i < entry_count(elf, section, sizeof(Elf64_Sym)); i++) {
    const Elf64_Sym *symbol = (const Elf64_Sym *)(elf->bytes + section->sh_offset) + i;
    const char *name = string_at(elf, section->sh_link, symbol->st_name);
    if (symbol->st_shndx == SHN_UNDEF) {
      traits->uses_cuda |= starts_with(name, "cu");
      traits->may_load_more |= strcmp(name, "dlopen") == 0;
    } else if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && strcmp(name, "cudaGetLastError") == 0) {
      traits->take_error = (int (*)(void))(base + symbol->st_value);
    } else if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && strcmp(name, "cudaGetErrorString") == 0) {
      traits->describe_error = (const char *(*)(int))(base + symbol->st_value);
    }
  }
}

static bool names_driver(const Elf *elf, const Elf64_Shdr *section) {
  size_t bytes = entry_count(elf, section, 1);
  return bytes && memmem(elf->bytes + section->sh_offset, bytes, "libcuda.so", strlen("libcuda.so"));
}

static void read_sections(Elf elf, uintptr_t base, HyTraits *traits) {
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)elf.bytes;
  if (elf.size < sizeof *header || header->e_shoff % 8 != 0 ||
      !holds(&elf, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)))
    return;
  elf.sections = (const Elf64_Shdr *)(elf.bytes + header->e_shoff);
  elf.section_count = header->e_shnum;
  for (const Elf64_Shdr *section = elf.sections; section < elf.sections + elf.section_count; section++) {
    const char *name = string_at(&elf, header->e_shstrndx, section->sh_name);
    if (section->sh_type == SHT_DYNAMIC)
      traits->has_own_needs = has_own_needs(&elf, section);
    else if (section->sh_type == SHT_DYNSYM || section->sh_type == SHT_SYMTAB)
      read_symbols(&elf, section, base, traits);
    else if (strcmp(name, ".nv_fatbin") == 0 || (strcmp(name, ".rodata") == 0 && names_driver(&elf, section)))
      traits->uses_cuda = true;
  }
}

static void read_file(const char *file, uintptr_t base, HyTraits *traits) {
  int descriptor = open(file, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    return;
  struct stat facts;
  size_t size = fstat(descriptor, &facts) == 0 ? (size_t)facts.st_size : 0;
  void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  close(descriptor);
  if (bytes == MAP_FAILED)
    return;
  read_sections((Elf){bytes, size}, base, traits);
  munmap(bytes, size);
}

HyTraits hy_read_traits(const char *file, void *handle) {
  HyTraits traits = {.has_own_needs = true};
  struct link_map *map = NULL;
  if (dlinfo(handle, RTLD_DI_LINKMAP, (void *)&map) == 0)
    read_file(file, map->l_addr, &traits);
  if (traits.uses_cuda && !traits.take_error) {
    traits.take_error = (int (*)(void))dlsym(handle, "cudaGetLastError");
    traits.describe_error = (const char *(*)(int))dlsym(handle, "cudaGetErrorString");
  }
  if (!traits.uses_cuda || !traits.take_error || !traits.describe_error) {
    traits.take_error = NULL;
    traits.describe_error = NULL;
  }
  return traits;
}
