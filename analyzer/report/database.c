#include "analyzer/report/report.h"

#include "db/findings.h"

static gw_line_range lines_of(gw_source_span span) {
    return (gw_line_range){span.file, (int)span.first_line, (int)span.last_line};
}

bool gw_report_to_database(const gw_results *result, const char *path, gw_db_error *error) {
    g_autofree gw_stored_finding *rows = g_new(gw_stored_finding, result->findings->len);
    g_autoptr(GPtrArray) fix_lists = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < result->findings->len; i++) {
        const gw_finding *finding = &g_array_index(result->findings, gw_finding, i);
        gw_stored_fix *fixes = g_new(gw_stored_fix, finding->fix_count);
        g_ptr_array_add(fix_lists, fixes);
        for (size_t fix = 0; fix < finding->fix_count; fix++) {
            fixes[fix] = (gw_stored_fix){finding->fixes[fix].remedy, lines_of(finding->fixes[fix].span)};
        }
        rows[i] = (gw_stored_finding){.rule = finding->rule,
                                      .harm = finding->harm,
                                      .message = finding->message,
                                      .tensor = finding->tensor,
                                      .program = finding->entry_file,
                                      .saved = lines_of(finding->saved.span),
                                      .forward = lines_of(finding->forward.span),
                                      .write = lines_of(finding->write.span),
                                      .backward = lines_of(finding->backward.span),
                                      .fixes = fixes,
                                      .fix_count = finding->fix_count};
    }
    return gw_findings_store(path, (const char *const *)result->analysed->pdata, result->analysed->len, rows,
                             result->findings->len, error);
}
