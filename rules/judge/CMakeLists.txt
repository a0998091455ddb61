add_library(gradwatch_judge STATIC averaging.c judge.c)
target_link_libraries(gradwatch_judge PUBLIC gradwatch_rules)
