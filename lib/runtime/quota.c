/* /proc/self/cgroup has a line `number:controllers:path` for each hierarchy. A container sees its own group at the
 * mount point, whatever that path says, so every folder from the path's up to the mount point is tried. */
#include "runtime/quota.h"

#include "runtime/system.h"

enum { LONGEST_TEXT = 4096, LONGEST_PATH = 1024, MOST_PROCESSORS = 1 << 20 };

typedef struct Hierarchy {
  const char *controller, *mount, *quota_file;
  const char *period_file; /* NULL where the period follows the quota. */
} Hierarchy;

static const Hierarchy hierarchies[] = {
    {"", "/sys/fs/cgroup", "cpu.max", NULL},
    {"cpu", "/sys/fs/cgroup/cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"},
};

/* The text is empty if the file cannot be read. A built library imports no `open` or `read`, which may be its
 * kernel's name. */
static void read_text(const char *folder, const char *name, char *text, size_t room) {
  char path[LONGEST_PATH];
  text[0] = '\0';
  int length = snprintf(path, sizeof path, "%s/%s", folder, name);
  long file =
      length < LONGEST_PATH ? syscall(HY_SYS_OPENAT, (long)HY_AT_FDCWD, path, (long)HY_O_RDONLY | HY_O_CLOEXEC) : -1;
  if (file < 0)
    return;
  long count = syscall(HY_SYS_READ, file, text, room - 1);
  text[count > 0 ? count : 0] = '\0';
  syscall(HY_SYS_CLOSE, file);
}

static int quota_in(const char *folder, const Hierarchy *hierarchy) {
  char text[64];
  char *rest = NULL;
  read_text(folder, hierarchy->quota_file, text, sizeof text);
  long quota = strtol(text, &rest, 10);
  if (hierarchy->period_file)
    read_text(folder, hierarchy->period_file, rest = text, sizeof text);
  long period = strtol(rest, NULL, 10);
  return quota > 0 && period > 0 && quota / period < MOST_PROCESSORS ? (int)((quota - 1) / period) + 1 : 0;
}

static int tighter(int a, int b) {
  return !a || (b && b < a) ? b : a;
}

static int quota_from(const char *root, const Hierarchy *hierarchy, const char *group) {
  char folder[LONGEST_PATH];
  size_t top = strlen(root) + strlen(hierarchy->mount);
  int quota = 0;
  snprintf(folder, sizeof folder, "%s%s%s", root, hierarchy->mount, group);
  for (size_t end = strlen(folder); end >= top; end--)
    if (folder[end] == '/' || !folder[end]) {
      folder[end] = '\0';
      quota = tighter(quota, quota_in(folder, hierarchy));
    }
  return quota;
}

/* Ends the text at the first such byte, and gives what follows it; NULL if there is none. */
static char *cut_at(char *text, char byte) {
  while (text && *text && *text != byte)
    text++;
  if (!text || !*text)
    return NULL;
  *text = '\0';
  return text + 1;
}

int hy_processor_quota(const char *root) {
  char text[LONGEST_TEXT];
  int quota = 0;
  read_text(root, "proc/self/cgroup", text, sizeof text);
  for (char *line = text, *next; line; line = next) {
    next = cut_at(line, '\n');
    char *controller = cut_at(line, ':');
    const char *group = cut_at(controller, ':');
    for (char *others; group && controller; controller = others) {
      others = cut_at(controller, ',');
      for (size_t i = 0; i < sizeof hierarchies / sizeof *hierarchies; i++)
        if (strcmp(controller, hierarchies[i].controller) == 0)
          quota = tighter(quota, quota_from(root, &hierarchies[i], group));
    }
  }
  return quota;
}
