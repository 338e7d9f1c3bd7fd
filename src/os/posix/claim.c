#include "os/posix/claim.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/string.h"
#include "os/file.h"
#include "os/system.h"

enum { MAX_HOST = 128, MAX_NAME = MAX_HOST + 32 };

typedef struct claim {
    char folder[PATH_MAX];
    char host[MAX_HOST];
    char name[MAX_NAME]; // HOST+PROCESS+DESCRIPTOR
    char path[PATH_MAX + MAX_NAME];
} claim;

static bool describe(claim *c, const char *path, int descriptor) {
    memset(c->host, 0, sizeof c->host);
    (void)gethostname(c->host, sizeof c->host - 1);
    if (snprintf(c->folder, sizeof c->folder, "%s" TRI_CLAIMS, path) >= PATH_MAX) return false;
    snprintf(c->name, sizeof c->name, "%s+%ld+%d", c->host, (long)getpid(), descriptor);
    snprintf(c->path, sizeof c->path, "%s/%s", c->folder, c->name);
    return true;
}

// Whether another host's process still runs cannot be known, so it is taken to.
static bool is_dead(const claim *own, const char *name) {
    const size_t length = strlen(own->host);
    if (strncmp(name, own->host, length) != 0 || name[length] != '+') return false;
    const long process = strtol(name + length + 1, NULL, 10);
    return process > 0 && kill((pid_t)process, 0) != 0 && errno == ESRCH;
}

static int judge(void *context, const char *name) {
    const claim *own = context;
    if (name[0] == '.' || strcmp(name, own->name) == 0) return 0;
    if (!is_dead(own, name)) return EWOULDBLOCK;
    char *stale = tri_format("%s/%s", own->folder, name);
    if (stale) unlink(stale);
    free(stale);
    return 0;
}

static int stake(const claim *own) {
    for (;;) {
        if (mkdir(own->folder, 0777) != 0 && errno != EEXIST) return errno;
        const int file = open(own->path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
        if (file >= 0) return close(file) == 0 ? 0 : errno;
        // The last holder may have removed the folder between the two calls.
        if (errno != ENOENT || tri_file_is_link(own->folder)) return errno;
    }
}

static void withdraw(const claim *own) {
    if (unlink(own->path) == 0) rmdir(own->folder);
}

int tri_claim_take(const char *path, int descriptor) {
    claim own;
    if (!describe(&own, path, descriptor)) return ENAMETOOLONG;
    int cause = stake(&own);
    if (cause == 0) cause = tri_system_list(own.folder, judge, &own);
    if (cause != 0) withdraw(&own);
    return cause;
}

void tri_claim_release(const char *path, int descriptor) {
    claim own;
    if (describe(&own, path, descriptor)) withdraw(&own);
}
