cmake_minimum_required(VERSION 3.20)
project(steerbeam LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
find_package(Threads REQUIRED)

# No fused multiply-adds but those written out, so that a sum's rounding does not depend on the optimiser.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -ffp-contract=off)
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
add_library(kernels STATIC ${KERNEL_SOURCES})
target_include_directories(kernels PUBLIC cpp)
target_link_libraries(kernels PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

file(GLOB_RECURSE BINDING_SOURCES CONFIGURE_DEPENDS cpp/bindings/*.cc)
add_library(steerbeam SHARED ${BINDING_SOURCES} ${CMAKE_JS_SRC})
set_target_properties(steerbeam PROPERTIES PREFIX "" SUFFIX ".node")
target_include_directories(steerbeam SYSTEM PRIVATE ${CMAKE_JS_INC})
target_compile_definitions(steerbeam PRIVATE NAPI_VERSION=8 NAPI_CPP_EXCEPTIONS NODE_ADDON_API_CPP_EXCEPTIONS_ALL
                                             NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS)
target_precompile_headers(steerbeam PRIVATE <napi.h>)
target_link_libraries(steerbeam PRIVATE kernels ${CMAKE_JS_LIB})

if(NOT STEERBEAM_SANITIZE)
  add_custom_target(copy_addon ALL
    COMMAND ${CMAKE_COMMAND} -E make_directory ${CMAKE_SOURCE_DIR}/dist
    COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:steerbeam> ${CMAKE_SOURCE_DIR}/dist/
    DEPENDS steerbeam)
endif()
