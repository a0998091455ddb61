# gradwatch_analyzer is linked into the command. Each language's folder adds its own sources to it, if it can be built.

pkg_check_modules(GLIB QUIET IMPORTED_TARGET GLOBAL glib-2.0>=2.68)
set(built FALSE)
if(GLIB_FOUND)
    set(built TRUE)
endif()
gradwatch_part("analyzer" ${built} "libglib2.0-dev")
if(NOT built)
    return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c values/*.c training/*.c findings/*.c fixes/*.c parsing/*.c project/*.c
                                    report/*.c)
add_library(gradwatch_analyzer STATIC ${sources})
target_link_libraries(gradwatch_analyzer PUBLIC gradwatch_rules gradwatch_judge gradwatch_effects gradwatch_db
                      PkgConfig::GLIB PkgConfig::JANSSON Threads::Threads m)

# The command finds these from its own folder, wherever the installation is moved.
file(RELATIVE_PATH libexec "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBEXECDIR}")
file(RELATIVE_PATH include "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
target_compile_definitions(gradwatch_analyzer PRIVATE GRADWATCH_HELPER_FOLDER="${libexec}/gradwatch"
                                                      GRADWATCH_INCLUDE_PATH="${include}")

file(GLOB languages CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(language IN LISTS languages)
    cmake_path(GET language PARENT_PATH folder)
    add_subdirectory("${folder}")
endforeach()
