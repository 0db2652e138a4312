# How all of our C is compiled, in the whole project and in the plugin's build of its own.
option(H5PROF_WERROR "Treat compiler warnings as errors" OFF)
set(H5PROF_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wshadow -Wcast-qual
                    -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla
                    $<$<C_COMPILER_ID:GNU>:-Wdouble-promotion> # Clang objects to NAN itself.
                    $<$<BOOL:${MINGW}>:-Wno-float-conversion> # Its own isnan draws that.
                    $<$<BOOL:${H5PROF_WERROR}>:-Werror>)
if(H5PROF_SANITIZE)
  add_compile_options(-fsanitize=${H5PROF_SANITIZE} -fno-sanitize-recover=all -g
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${H5PROF_SANITIZE})
endif()
get_filename_component(h5prof_root ${CMAKE_CURRENT_LIST_DIR} DIRECTORY)
include_directories(${h5prof_root})
