/* Preloaded, it gives the store's file system the habits that FILE_SYSTEM lists:
 *   nfs       it says that it is NFS
 *   no-mmap   files cannot be mapped as shared memory
 *   no-locks  files cannot be locked
 *   failing   writes to the store's log fail, though there is room
 * With SYNCS set, the name of each file that is synced is appended to that file. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

static int has(const char* habit) {
  return getenv("FILE_SYSTEM") && strstr(getenv("FILE_SYSTEM"), habit);
}

static const char* name_of(int file) {
  static _Thread_local char name[4096];
  char link[64];
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  const ssize_t size = readlink(link, name, sizeof name - 1);
  name[size > 0 ? size : 0] = '\0';
  return name;
}

int statfs(const char* path, struct statfs* system) {
  const int status = REAL(statfs)(path, system);
  if (has("nfs")) system->f_type = NFS_SUPER_MAGIC;
  return status;
}

void* mmap64(void* at, size_t size, int access, int flags, int file, off64_t offset) {
  if (file >= 0 && (flags & MAP_SHARED) && has("no-mmap")) return errno = ENODEV, MAP_FAILED;
  return REAL(mmap64)(at, size, access, flags, file, offset);
}

int fcntl(int file, int command, ...) {
  va_list rest;
  va_start(rest, command);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  if (command == F_SETLK && has("no-locks")) return errno = ENOSYS, -1;
  return REAL(fcntl)(file, command, argument);
}

ssize_t pwrite64(int file, const void* bytes, size_t size, off64_t offset) {
  if (has("failing") && strstr(name_of(file), "-wal")) return errno = ESTALE, -1;
  return REAL(pwrite64)(file, bytes, size, offset);
}

static int note_sync(int file) {
  FILE* syncs = getenv("SYNCS") ? fopen(getenv("SYNCS"), "a") : NULL;
  if (syncs) fprintf(syncs, "%s\n", name_of(file)), fclose(syncs);
  return 0;
}

int fsync(int file) { return note_sync(file); }
int fdatasync(int file) { return note_sync(file); }
