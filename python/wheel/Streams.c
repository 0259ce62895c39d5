//===- Streams.c - Lets a shared library hold Debian's static HDF5 --------===//
//
// That HDF5 is compiled for programs, and takes `stdout` and `stderr` to lie in
// the file that it is linked into. With --wrap, they do: these are copies. The
// shared HDF5 would bring thirty more libraries, for S3, into the wheel.
//
//===----------------------------------------------------------------------===//

extern void *__real_stdout, *__real_stderr;
void *__wrap_stdout, *__wrap_stderr;

// Before any other constructor of the library.
__attribute__((constructor(101))) static void copyStreams(void) {
  __wrap_stdout = __real_stdout;
  __wrap_stderr = __real_stderr;
}
