/* A damaged image of a syntax tree is refused, or else opens to a tree that stays within its bytes. */
#include "analyzer/python/syntax/image.h"

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

typedef struct {
    gw_py_image_header header;
    gw_py_node nodes[4];
    char texts[8];
} image;

static const image call = {{4, 2},
                           {{.kind = GW_PY_MODULE, .children = 1, .count = 1},
                            {.kind = GW_PY_CALL, .children = 1, .count = 2},
                            {.kind = GW_PY_NAME, .has_text = 1, .integer = 1},
                            {.kind = GW_PY_TEXT, .has_text = 1, .integer = 2}},
                           "len\0abc"};

static size_t letters_under(const gw_py_node *node, const image *whole) {
    assert_true(node >= whole->nodes && node < whole->nodes + G_N_ELEMENTS(whole->nodes));
    size_t count = node->has_text ? strlen(node->text) : 0;
    for (uint32_t i = 0; i < node->count; i++) {
        count += letters_under(gw_py_child(node, i), whole);
    }
    return count;
}

static void a_whole_image_opens(void **state) {
    (void)state;
    image copy = call;
    const gw_py_node *tree = gw_py_open_image(&copy, sizeof copy);
    assert_non_null(tree);
    assert_int_equal(letters_under(tree, &copy), strlen("lenabc"));
}

static void damage_never_leads_outside(void **state) {
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int refused = 0;
    for (int round = 0; round < 20000; round++) {
        g_autofree image *copy = g_memdup2(&call, sizeof call);
        for (int i = g_rand_int_range(random, 1, 4); i > 0; i--) {
            ((uint8_t *)copy)[g_rand_int_range(random, 0, sizeof call)] =
                (uint8_t)(g_rand_int(random) % (round % 2 ? 6 : 256));
        }
        size_t size = round % 5 ? sizeof call : (size_t)g_rand_int_range(random, 0, sizeof call);
        const gw_py_node *tree = gw_py_open_image(copy, size);
        refused += tree == NULL;
        if (tree) {
            letters_under(tree, copy);
        }
    }
    assert_true(refused > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_whole_image_opens),
                                       cmocka_unit_test(damage_never_leads_outside)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
