/* An entry is a file named after its key. It holds a checksum of the key and the content, then the content. */
#include "cache/cache.h"

#include "support/list.h"

#include <llvm-c/blake3.h>

#include <dirent.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
  DEFAULT_MAX_BYTES = 128 << 20,
  KEY_DIGITS = 2 * HY_HASH_BYTES,
  /* Entries whose names begin with one digit share a sixteenth of the space, so a write looks at few files. */
  SHARES = 16
};

static const char code_suffix[] = ".kernel";

/* The build */

typedef struct BuildId {
  const void *bytes;
  size_t size;
} BuildId;

static size_t round_up(size_t size, size_t alignment) {
  return (size + alignment - 1) / alignment * alignment;
}

static void read_notes(const char *notes, const ElfW(Phdr) * segment, BuildId *id) {
  size_t alignment = segment->p_align == 8 ? 8 : 4;
  for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment->p_memsz;) {
    const ElfW(Nhdr) *note = (const void *)(notes + at);
    size_t description = round_up(at + sizeof *note + note->n_namesz, alignment);
    if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof "GNU")
      *id = (BuildId){notes + description, note->n_descsz};
    at = round_up(description + note->n_descsz, alignment);
  }
}

static int visit_object(struct dl_phdr_info *object, size_t size, void *id) {
  (void)size;
  uintptr_t own = (uintptr_t)code_suffix - object->dlpi_addr;
  bool is_ours = false;
  for (int i = 0; i < object->dlpi_phnum; i++)
    is_ours |=
        object->dlpi_phdr[i].p_type == PT_LOAD && own - object->dlpi_phdr[i].p_vaddr < object->dlpi_phdr[i].p_memsz;
  for (int i = 0; is_ours && i < object->dlpi_phnum; i++)
    if (object->dlpi_phdr[i].p_type == PT_NOTE)
      read_notes((const char *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr), &object->dlpi_phdr[i], id);
  return is_ours;
}

/* The linker's hash of this library, with MLIR and LLVM in it. */
static BuildId build_id(void) {
  BuildId id = {0};
  dl_iterate_phdr(visit_object, &id);
  return id;
}

/* Keys */

static void hash_pair(const void *first, size_t first_size, const void *second, size_t second_size, uint8_t *hash) {
  llvm_blake3_hasher hasher;
  llvm_blake3_hasher_init(&hasher);
  llvm_blake3_hasher_update(&hasher, first, first_size);
  llvm_blake3_hasher_update(&hasher, second, second_size);
  llvm_blake3_hasher_finalize(&hasher, hash, HY_HASH_BYTES);
}

static char *find_folder(HyArena *arena) {
  const char *chosen = secure_getenv("HYBRID_CACHE_DIR");
  if (chosen)
    return *chosen ? hy_format(arena, "%s", chosen) : NULL;
  const char *caches = secure_getenv("XDG_CACHE_HOME");
  if (caches && *caches == '/')
    return hy_format(arena, "%s/hybrid", caches);
  const char *home = secure_getenv("HOME");
  return home && *home == '/' ? hy_format(arena, "%s/.cache/hybrid", home) : NULL;
}

bool hy_cache_open(HyArena *arena, HyCache *cache) {
  *cache = (HyCache){.arena = arena, .folder = find_folder(arena), .suffix = code_suffix};
  return cache->folder && build_id().size > 0;
}

void hy_cache_choose(HyCache *cache, HyText description) {
  BuildId id = build_id();
  hash_pair(id.bytes, id.size, description.data, description.length, cache->key);
  HyText name = {.arena = cache->arena};
  for (int i = 0; i < HY_HASH_BYTES; i++)
    hy_append(&name, "%02x", cache->key[i]);
  cache->name = hy_format(cache->arena, "%s%s", name.data, cache->suffix);
  cache->path = cache->folder ? hy_format(cache->arena, "%s/%s", cache->folder, cache->name) : NULL;
}

static int64_t share_bytes(void) {
  const char *setting = secure_getenv("HYBRID_CACHE_MAX_BYTES");
  char *end = NULL;
  long long bytes = setting ? strtoll(setting, &end, 10) : -1;
  return (bytes >= 0 && end != setting && !*end ? bytes : DEFAULT_MAX_BYTES) / SHARES;
}

/* Reading */

/* An entry is machine code, so one that another user could have written is not trusted. */
static bool read_private_file(HyArena *arena, int file, HyText *bytes) {
  struct stat facts;
  if (fstat(file, &facts) != 0 || !S_ISREG(facts.st_mode) || facts.st_uid != geteuid() ||
      (facts.st_mode & (S_IWGRP | S_IWOTH)) || facts.st_size > share_bytes())
    return false;
  size_t size = (size_t)facts.st_size;
  *bytes = (HyText){.arena = arena, .data = hy_alloc(arena, size + 1), .length = size};
  return read(file, bytes->data, size) == facts.st_size;
}

bool hy_cache_read(const HyCache *cache, HyText *content) {
  int file = open(cache->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (file < 0)
    return false;
  HyText bytes;
  bool is_intact = read_private_file(cache->arena, file, &bytes) && bytes.length > HY_HASH_BYTES;
  if (is_intact) {
    *content = (HyText){cache->arena, bytes.data + HY_HASH_BYTES, bytes.length - HY_HASH_BYTES, 0};
    uint8_t checksum[HY_HASH_BYTES];
    hash_pair(cache->key, sizeof cache->key, content->data, content->length, checksum);
    is_intact = memcmp(checksum, bytes.data, sizeof checksum) == 0;
  }
  if (is_intact)
    futimens(file, NULL); /* It is now the last to be evicted. */
  close(file);
  return is_intact;
}

/* Writing */

typedef struct StoredFile {
  const char *name;
  struct timespec used;
  int64_t bytes;
} StoredFile;

static int newest_first(const void *first, const void *second) {
  struct timespec a = ((const StoredFile *)first)->used, b = ((const StoredFile *)second)->used;
  return a.tv_sec != b.tv_sec ? (a.tv_sec < b.tv_sec) - (a.tv_sec > b.tv_sec)
                              : (a.tv_nsec < b.tv_nsec) - (a.tv_nsec > b.tv_nsec);
}

/* An entry, or the temporary file of a writer that may have died. Other files in the folder are the user's. */
static bool is_ours(const char *name, const char *suffix) {
  return strspn(name, "0123456789abcdef") == KEY_DIGITS && strncmp(name + KEY_DIGITS, suffix, strlen(suffix)) == 0;
}

static void evict(const HyCache *cache) {
  DIR *folder = opendir(cache->folder);
  if (!folder)
    return;
  int descriptor = dirfd(folder);
  HY_LIST(StoredFile) files = {0};
  for (const struct dirent *entry = readdir(folder); entry && descriptor >= 0; entry = readdir(folder)) {
    struct stat facts;
    if (entry->d_name[0] == cache->name[0] && is_ours(entry->d_name, cache->suffix) &&
        fstatat(descriptor, entry->d_name, &facts, AT_SYMLINK_NOFOLLOW) == 0)
      HY_PUSH(cache->arena, &files,
              (StoredFile){hy_format(cache->arena, "%s", entry->d_name), facts.st_mtim, facts.st_size});
  }
  if (files.count > 1)
    qsort(files.items, (size_t)files.count, sizeof *files.items, newest_first);
  int64_t room = share_bytes();
  HY_EACH (file, files) {
    room -= file->bytes;
    if (room < 0)
      unlinkat(descriptor, file->name, 0);
  }
  closedir(folder);
}

static void make_folders(char *path) {
  for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(path, S_IRWXU);
    *slash = '/';
  }
  mkdir(path, S_IRWXU);
}

bool hy_cache_write(const HyCache *cache, HyText content) {
  if ((int64_t)content.length + HY_HASH_BYTES > share_bytes())
    return false;
  make_folders(cache->folder);
  char *temporary = hy_format(cache->arena, "%s.XXXXXX", cache->path);
  int file = mkostemp(temporary, O_CLOEXEC);
  if (file < 0)
    return false;
  uint8_t checksum[HY_HASH_BYTES];
  hash_pair(cache->key, sizeof cache->key, content.data, content.length, checksum);
  bool is_written = write(file, checksum, sizeof checksum) == (ssize_t)sizeof checksum &&
                    write(file, content.data, content.length) == (ssize_t)content.length;
  bool is_stored = close(file) == 0 && is_written && rename(temporary, cache->path) == 0;
  if (!is_stored)
    unlink(temporary);
  evict(cache);
  return is_stored;
}
