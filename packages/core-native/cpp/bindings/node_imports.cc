// Windows binds an import to a file's name, but the host may be node.exe, bun.exe or either under another name. So the
// addon imports nothing from it: it defines the pointers that its calls go through, and fills them in as it loads.
#ifdef _WIN32

#include <windows.h>

#define STEERBEAM_IMPORT(name) FARPROC __imp_##name = GetProcAddress(GetModuleHandleW(nullptr), #name);

extern "C" {
// Written by CMakeLists.txt from Node-API's list of functions.
#include "node_imports.inc.h"
}

#endif
