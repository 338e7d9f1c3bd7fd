// How a program starts and ends.
#pragma once

// Makes the process behave alike on every system; for a program's main, never for the library.
// The standard streams carry bytes unchanged, and a terminal shows them as UTF-8. A closed pipe and
// the file size limit fail the write instead of ending the process. HOME is the user's folder.
void tri_process_begin(void);

// Ends the process as a write to a closed pipe usually does, by SIGPIPE, which a shell does not
// report. It returns on Windows.
void tri_process_end_for_closed_pipe(void);
