# The same sources are compiled once for each instruction set.

set(TUNE_KERNEL_OBJECTS)
function(tune_add_kernels folder vector_bytes)
  set(name TuneKernels${folder})
  string(TOLOWER ${folder} namespace)
  add_library(${name} OBJECT
    Copy.cpp Curves.cpp Depthwise.cpp Elementwise.cpp Gemm.cpp Pack.cpp Rows.cpp
    Softmax.cpp Strips.cpp Table.cpp Window.cpp Winograd.cpp)
  target_include_directories(${name} PRIVATE .. ${folder})
  target_compile_definitions(${name} PRIVATE
    TUNE_ISA=${namespace} TUNE_VECTOR_BYTES=${vector_bytes})
  target_compile_options(${name} PRIVATE -fno-exceptions ${ARGN})
  # GCC 12 warns of its own header's way to spell an undefined vector.
  target_compile_options(${name} PRIVATE
    $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized -Wno-uninitialized>)
  if(TUNE_SANITIZE)
    # Instrumenting every inlined, unrolled tile takes minutes.
    target_compile_options(${name} PRIVATE -O1 -fno-inline -DTUNE_KEEP_LOOPS)
  endif()
  set(TUNE_KERNEL_OBJECTS ${TUNE_KERNEL_OBJECTS} $<TARGET_OBJECTS:${name}>
      PARENT_SCOPE)
endfunction()

tune_add_kernels(Portable 16)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  tune_add_kernels(Avx2 32 -mavx2 -mfma)
  tune_add_kernels(Avx512Vnni 64 -mavx512f -mavx512bw -mavx512dq -mavx512vl
                   -mavx512vnni -mfma)
endif()
set(TUNE_KERNEL_OBJECTS ${TUNE_KERNEL_OBJECTS} CACHE INTERNAL "")
