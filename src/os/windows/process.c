// Arguments, the environment and fopen are UTF-8 through program.manifest.
#include "os/process.h"

#include <fcntl.h>
#include <io.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "os/system.h"
#include "os/windows/win32.h"

static UINT code_page_before;

static struct {
    void (*handler)(int number);
    void (*before)(int number);
} signals[NSIG];

// The console is the calling shell's too.
static void restore_console(void) {
    fflush(NULL);
    SetConsoleOutputCP(code_page_before);
}

static void prepare_output(FILE *stream) {
    _setmode(_fileno(stream), _O_BINARY);
    HANDLE handle = (HANDLE)_get_osfhandle(_fileno(stream));
    DWORD mode;
    if (GetConsoleMode(handle, &mode))
        SetConsoleMode(handle, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

void tri_process_begin(void) {
    _setmode(_fileno(stdin), _O_BINARY);
    prepare_output(stdout);
    prepare_output(stderr);
    code_page_before = GetConsoleOutputCP();
    if (SetConsoleOutputCP(CP_UTF8)) atexit(restore_console);

    const wchar_t *profile = _wgetenv(L"USERPROFILE");
    if (profile && !getenv("HOME")) _wputenv_s(L"HOME", profile);
}

void tri_process_end_for_closed_pipe(void) {
}

int tri_system_hangup_signal(void) {
    return 0;
}

uint32_t tri_system_process_id(void) {
    return GetCurrentProcessId();
}

// The C library forgets a handler each time it calls one.
static void relay(int number) {
    signal(number, relay);
    signals[number].handler(number);
}

bool tri_system_catch_signal(int number, void (*handler)(int number)) {
    signals[number].handler = handler;
    signals[number].before = signal(number, relay);
    return signals[number].before != SIG_ERR;
}

void tri_system_restore_signal(int number) {
    signal(number, signals[number].before);
}
