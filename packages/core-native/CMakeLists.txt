cmake_minimum_required(VERSION 3.20)
project(steerbeam LANGUAGES CXX)

if(MSVC)
  message(FATAL_ERROR "Visual C++ lacks the vector extensions that the kernels use. Run `node tools/setup.mjs`, "
                      "which builds with zig.")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
find_package(Threads REQUIRED)

# No fused multiply-adds but those written out, so that a sum's rounding does not depend on the optimiser. `char` is
# otherwise unsigned on Arm Linux alone.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -ffp-contract=off -fsigned-char)
# For Arm, GCC would move loads ahead before it gives out registers, and then spill the products' sums.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
if("$ENV{STEERBEAM_WERROR}" STREQUAL "1")
  add_compile_options(-Werror)
endif()

# For `npm run test:sanitize`, which builds in a folder of its own.
option(STEERBEAM_SANITIZE "Check memory and undefined behaviour at run time" OFF)
if(STEERBEAM_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

# Kernels see no Node header. Vector code sets its own target (kernels/cpu/isa.h), so one binary runs on any CPU.
file(GLOB_RECURSE KERNEL_SOURCES CONFIGURE_DEPENDS cpp/kernels/*.cc cpp/runtime/*.cc)
add_library(kernels OBJECT ${KERNEL_SOURCES})
target_include_directories(kernels PUBLIC cpp)
target_link_libraries(kernels PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

file(GLOB_RECURSE BINDING_SOURCES CONFIGURE_DEPENDS cpp/bindings/*.cc)
add_library(steerbeam SHARED ${BINDING_SOURCES})
set_target_properties(steerbeam PROPERTIES PREFIX "" SUFFIX ".node")
target_include_directories(steerbeam SYSTEM PRIVATE ${CMAKE_JS_INC})
target_compile_definitions(steerbeam PRIVATE NAPI_VERSION=8 NAPI_CPP_EXCEPTIONS NODE_ADDON_API_CPP_EXCEPTIONS_ALL
                                             NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS)
target_precompile_headers(steerbeam PRIVATE <napi.h>)
target_link_libraries(steerbeam PRIVATE kernels)

# Node-API's functions come from the process that loads the addon.
if(APPLE)
  target_link_options(steerbeam PRIVATE LINKER:-undefined,dynamic_lookup)
elseif(WIN32)
  file(STRINGS ${CMAKE_JS_NODELIB_DEF} NODE_IMPORTS REGEX "^(napi|node_api)_")
  list(TRANSFORM NODE_IMPORTS REPLACE ".+" "STEERBEAM_IMPORT(\\0)\n")
  string(JOIN "" NODE_IMPORTS ${NODE_IMPORTS})
  file(CONFIGURE OUTPUT node_imports.inc.h CONTENT "${NODE_IMPORTS}")
  target_include_directories(steerbeam PRIVATE ${CMAKE_BINARY_DIR})
  target_compile_definitions(steerbeam PRIVATE BUILDING_NODE_EXTENSION)
  target_compile_definitions(kernels PUBLIC NOMINMAX WIN32_LEAN_AND_MEAN)
endif()

# tools/platforms builds in folders of its own too, and sets the system's name.
if(NOT STEERBEAM_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  add_custom_target(copy_addon ALL
    COMMAND ${CMAKE_COMMAND} -E make_directory ${CMAKE_SOURCE_DIR}/dist
    COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:steerbeam> ${CMAKE_SOURCE_DIR}/dist/
    DEPENDS steerbeam)
endif()
