# Defines the target gradwatch_libclang if libclang 17 or later is installed. Debian and Ubuntu keep each release in
# /usr/lib/llvm-N, and the newest wins. -DLIBCLANG_ROOT=PREFIX chooses another.

file(GLOB prefixes /usr/lib/llvm-* /usr/lib64/llvm*)
list(SORT prefixes COMPARE NATURAL ORDER DESCENDING)
list(APPEND prefixes ${CMAKE_PREFIX_PATH} /usr/local /usr)
if(LIBCLANG_ROOT)
    set(prefixes "${LIBCLANG_ROOT}")
endif()

foreach(prefix IN LISTS prefixes)
    set(header "${prefix}/include/clang-c/Index.h")
    if(NOT EXISTS "${header}")
        continue()
    endif()
    # This call arrived in 17. Without it, operators inside macros cannot be told apart.
    file(STRINGS "${header}" recent_enough REGEX "clang_getCursorBinaryOperatorKind" LIMIT_COUNT 1)
    unset(libclang)
    find_library(libclang clang PATHS "${prefix}/lib" "${prefix}/lib64" NO_DEFAULT_PATH NO_CACHE)
    # The compiler's own headers. Only Debian's libclang finds them by itself.
    file(GLOB stddef "${prefix}/lib*/clang/*/include/stddef.h")
    if(recent_enough AND libclang AND stddef)
        list(SORT stddef COMPARE NATURAL ORDER DESCENDING)
        list(GET stddef 0 stddef)
        string(REGEX REPLACE "/include/stddef.h$" "" resources "${stddef}")
        add_library(gradwatch_libclang INTERFACE)
        target_include_directories(gradwatch_libclang SYSTEM INTERFACE "${prefix}/include")
        target_compile_definitions(gradwatch_libclang INTERFACE GRADWATCH_CLANG_RESOURCES="${resources}")
        target_link_libraries(gradwatch_libclang INTERFACE "${libclang}")
        break()
    endif()
endforeach()
