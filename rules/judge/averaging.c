#include "rules/judge/averaging.h"

bool gw_is_averaged_by_hand(const gw_gradient_handling *gradient) {
    if (gradient->combined_in_place >= gradient->elements) {
        return true;
    }
    return gradient->combined_elsewhere > 0 &&
           (gradient->was_replaced ||
            (gradient->was_written && gradient->combined_elsewhere >= gradient->unreduced_elements));
}
