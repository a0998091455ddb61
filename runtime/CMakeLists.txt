include(headers.cmake)
if(NOT GRADWATCH_BUILD_RUNTIME)
    return()
endif()

add_library(gradwatch_runtime_dependencies INTERFACE)
target_link_libraries(gradwatch_runtime_dependencies INTERFACE
                      gradwatch_db gradwatch_judge gradwatch_kernels gradwatch_support PkgConfig::JANSSON Threads::Threads m)
include(distributed/mpi.cmake)

file(GLOB sources CONFIGURE_DEPENDS
     autograd/*.c checkpoint/*.c core/*.c distributed/*.c nn/*.c ops/*.c optim/*.c startup/*.c tensor/*.c)

# Tests of private functions link these objects; everything else links the shared library.
add_library(gradwatch_runtime OBJECT ${sources})
target_include_directories(gradwatch_runtime PUBLIC include)
target_compile_definitions(gradwatch_runtime PUBLIC GW_NO_CALL_SITES)
target_compile_options(gradwatch_runtime PRIVATE -fno-semantic-interposition)
target_link_libraries(gradwatch_runtime PUBLIC gradwatch_runtime_dependencies)

add_library(gradwatch SHARED)
add_library(gradwatch::gradwatch ALIAS gradwatch)
add_dependencies(gradwatch gradwatch_headers)
target_link_libraries(gradwatch PRIVATE gradwatch_runtime)
target_link_options(gradwatch PRIVATE -Wl,-Bsymbolic-functions)
target_include_directories(gradwatch INTERFACE "$<BUILD_INTERFACE:${GRADWATCH_BUILD_INCLUDE_DIR}>"
                                               "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
set_target_properties(gradwatch PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

include(package.cmake)
