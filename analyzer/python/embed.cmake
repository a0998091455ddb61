# Writes OUTPUT, the table of syntax/embedded.h, from the FILES below FOLDER.
list(SORT FILES)
set(rows "")
set(count 0)
foreach(file IN LISTS FILES)
    file(READ "${FOLDER}/${file}" bytes HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
    string(APPEND rows "    {\"${file}\", \"${bytes}\"},\n")
    math(EXPR count "${count} + 1")
endforeach()
file(WRITE "${OUTPUT}" "#include \"analyzer/python/syntax/embedded.h\"

#pragma GCC diagnostic ignored \"-Woverlength-strings\"

const gw_py_embedded_file gw_py_embedded_files[] = {
${rows}};
const size_t gw_py_embedded_count = ${count};
")
