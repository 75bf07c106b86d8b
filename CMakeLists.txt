# Builds the CUDA sources in kernels/ as host C++, once per instruction set: the CPU back end.
cmake_minimum_required(VERSION 3.18)
project(gpulink LANGUAGES CXX)

find_package(Threads REQUIRED)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(GPULINK_VARIANTS baseline avx2 avx512 CACHE STRING "Instruction sets to build for")
else()
  set(GPULINK_VARIANTS baseline CACHE STRING "Instruction sets to build for")
endif()
# gpulink/device/cpu.py lists the processor features that each of these needs.
set(flags_avx2 -march=haswell -mtune=generic)
set(flags_avx512 -march=icelake-server -mtune=generic -mprefer-vector-width=512)

file(GLOB kernels CONFIGURE_DEPENDS kernels/*/*.cu)
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS "-x;c++")

foreach(variant IN LISTS GPULINK_VARIANTS)
  add_library(${variant} MODULE ${kernels} kernels/runtime/host_pool.cpp)
  set_target_properties(${variant} PROPERTIES PREFIX "" SUFFIX ".so" CXX_VISIBILITY_PRESET hidden)
  target_include_directories(${variant} PRIVATE kernels)
  target_compile_features(${variant} PRIVATE cxx_std_17)
  # No fused multiply-add, as on the GPU, so that every build rounds alike. Kernels reuse scratch
  # bytes under several types, so no strict aliasing.
  target_compile_options(${variant} PRIVATE -O3 -ffp-contract=off -fno-math-errno -fno-trapping-math
                         -fno-strict-aliasing -Wall -Wno-unknown-pragmas ${flags_${variant}})
  target_link_libraries(${variant} PRIVATE Threads::Threads)
  # Parsing this header takes longer than compiling most kernels. A compiler cache would refuse to store them.
  if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
    target_precompile_headers(${variant} PRIVATE <math.h>)
  endif()
  install(TARGETS ${variant} DESTINATION _gpulink_kernels)
endforeach()

# A package of its own, so that a checkout's gpulink/ finds the built libraries wherever it is run from.
file(CONFIGURE OUTPUT __init__.py CONTENT "\"\"\"gpulink's CUDA sources and their host builds.\"\"\"\n")
install(FILES ${CMAKE_BINARY_DIR}/__init__.py DESTINATION _gpulink_kernels)
install(DIRECTORY kernels/ DESTINATION _gpulink_kernels)
