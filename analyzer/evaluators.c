/* The languages that `check` knows. The build defines GRADWATCH_CHECKS_C and the like for those that it has. */
#include "analyzer/project/evaluator.h"

#define ENDINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

gw_check_fn gw_check_c, gw_check_python;

const gw_evaluator gw_evaluators[] = {
    {
        .language = "C",
        .sources = ENDINGS(".c"),
        .parts = ENDINGS(".h"),
        .inputs = ENDINGS(".inc", ".inl", ".def"),
        .reads_build = true,
#ifdef GRADWATCH_CHECKS_C
        .check = gw_check_c,
#endif
        .missing = "this build cannot read C: install libclang-19-dev (17 or later will do), then install gradwatch "
                   "from its source",
    },
    {
        .language = "Python",
        .sources = ENDINGS(".py"),
        .inputs = ENDINGS(".yml", ".yaml", ".json", ".toml"),
#ifdef GRADWATCH_CHECKS_PYTHON
        .check = gw_check_python,
#endif
        .missing = "this build cannot read Python",
    },
    {
        .language = "C++",
        .sources = ENDINGS(".cc", ".cpp", ".cxx", ".c++", ".C", ".cu"),
        .missing = "`check` does not read C++",
    },
    {0},
};
