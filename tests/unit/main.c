#include <CUnit/Basic.h>
#include <stdlib.h>

#include "tests/unit/support.h"

static bool is_named(const char *suite, char **names) {
    while (*names && strcmp(*names, suite) != 0) names++;
    return *names != NULL;
}

// The arguments name the suites to run. With none, all are.
int main(int count, char **arguments) {
    const struct {
        const char *name;
        const CU_TestInfo *tests;
    } suites[] = {{"base", base_tests},
                  {"jump-tables", jump_table_tests},
                  {"maxwell", maxwell_tests},
                  {"syntax", syntax_tests},
                  {"containers", container_tests},
                  {"listings", listing_tests},
                  {"dialects", dialect_tests},
                  {"paths", path_tests},
                  {"pairs", pair_tests},
                  {"feasibility", feasibility_tests},
                  {"graphs", graph_tests},
                  {"filters", filter_tests},
                  {"short-cuts", short_cut_tests},
                  {"library", library_tests},
                  {"commands", command_tests},
                  {"model", model_tests},
                  {"launches", launch_tests},
                  {"profiles", profile_tests},
                  {"patterns", pattern_tests},
                  {"values", value_tests},
                  {"fix", fix_tests},
                  {"schedule", schedule_tests},
                  {"random-schedules", random_schedule_tests},
                  {"equivalence", equivalence_tests},
                  {"handover", handover_tests},
                  {"team", team_tests},
                  {"codegen", codegen_tests},
                  {"digest", digest_tests},
                  {"inputs", input_tests},
                  {"pastes", paste_tests},
                  {"diff", diff_tests},
                  {"robustness", robustness_tests},
                  {"manual", manual_tests},
                  {"server", server_tests}};
    if (!getenv("WARPLINT")) {
        fputs("WARPLINT must name the program under test; run 'make test'\n", stderr);
        return 2;
    }
    if (CU_initialize_registry() != CUE_SUCCESS) return 2;
    for (size_t i = 0; i < COUNT_OF(suites); i++) {
        if (count > 1 && !is_named(suites[i].name, arguments + 1)) continue;
        CU_pSuite suite = CU_add_suite(suites[i].name, NULL, NULL);
        for (const CU_TestInfo *test = suites[i].tests; test->pName; test++)
            CU_add_test(suite, test->pName, test->pTestFunc);
    }
    CU_basic_run_tests();
    const unsigned failed = CU_get_number_of_tests_failed();
    printf("%u passed, %u failed\n", CU_get_number_of_tests_run() - failed, failed);
    const bool any_ran = CU_get_number_of_tests_run() > 0;
    CU_cleanup_registry();
    return failed > 0 || !any_ran;
}
