#include <gradwatch.h>
#include <stdio.h>
int main(void) {
    gw_init();
    gw_tensor *y = gw_arange(0, 4);
    gw_masked_fill(y, gw_eq(y, gw_zeros_like(y)), -100); /* labels.masked_fill(labels == pad, -100) */
    if (gw_check()) {
        puts(gw_last_error());
    }
    gw_gather(y, 0, gw_arange(0, 2));
    if (gw_check()) {
        puts(gw_last_error());
    }
    gw_index_select(y, 0, gw_arange(0, 2));
    if (gw_check()) {
        puts(gw_last_error());
    }
    gw_shutdown();
}
