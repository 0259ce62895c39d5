# The same sources are compiled once for each instruction set.

set(TUNE_KERNEL_OBJECTS)
# They include little, so one unit would only keep cores idle.
set(CMAKE_UNITY_BUILD OFF)

# tune_add_kernels(set folder vector_bytes [BASE set] [FLAGS ...])
# A set with a base compiles only its own products, and takes the rest from there.
function(tune_add_kernels set folder vector_bytes)
  cmake_parse_arguments(ARG "" BASE FLAGS ${ARGN})
  set(name TuneKernels${set})
  string(TOLOWER ${set} namespace)
  add_library(${name} OBJECT BlockGemm.cpp Depthwise.cpp Gemm.cpp Strips.cpp)
  if(ARG_BASE)
    string(TOLOWER ${ARG_BASE} base)
    target_sources(${name} PRIVATE DerivedTable.cpp)
    target_compile_definitions(${name} PRIVATE TUNE_BASE_ISA=${base})
  else()
    target_sources(${name} PRIVATE
      Copy.cpp Curves.cpp Elementwise.cpp Pack.cpp Rolling.cpp Rows.cpp ScaleLines.cpp
      ScaleRows.cpp Sliding.cpp Softmax.cpp Table.cpp Window.cpp Winograd.cpp)
  endif()
  target_include_directories(${name} PRIVATE .. ${folder} ${PROJECT_SOURCE_DIR}/include)
  target_compile_definitions(${name} PRIVATE
    TUNE_ISA=${namespace} TUNE_VECTOR_BYTES=${vector_bytes})
  target_compile_options(${name} PRIVATE -fno-exceptions ${ARG_FLAGS})
  # Nothing unwinds through a kernel, and it calls nothing outside.
  target_compile_options(${name} PRIVATE -fno-asynchronous-unwind-tables -fno-unwind-tables)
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

tune_add_kernels(Portable Portable 16)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # Few of these CPUs lack AVX2. The products' tiles are unrolled and inlined all the same.
  target_compile_options(TuneKernelsPortable PRIVATE $<$<CONFIG:Release>:-Os>)
  set_source_files_properties(Curves.cpp Elementwise.cpp ScaleRows.cpp Softmax.cpp Window.cpp
    PROPERTIES COMPILE_DEFINITIONS
    $<$<STREQUAL:$<TARGET_PROPERTY:NAME>,TuneKernelsPortable>:TUNE_KEEP_LOOPS>)
  tune_add_kernels(Avx2 X86 32 FLAGS -mavx2 -mfma)
  tune_add_kernels(AvxVnni X86 32 BASE Avx2 FLAGS -mavx2 -mfma -mavxvnni)
  set(avx512_flags -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma)
  tune_add_kernels(Avx512 X86 64 FLAGS ${avx512_flags})
  tune_add_kernels(Avx512Vnni X86 64 BASE Avx512 FLAGS ${avx512_flags} -mavx512vnni)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  tune_add_kernels(Neon Neon 16)
  tune_add_kernels(NeonDot NeonDot 16 BASE Neon FLAGS -march=armv8.2-a+dotprod)
  tune_add_kernels(NeonI8mm NeonI8mm 16 BASE Neon FLAGS -march=armv8.2-a+i8mm)
endif()
set(TUNE_KERNEL_OBJECTS ${TUNE_KERNEL_OBJECTS} CACHE INTERNAL "")
