#include <stdio.h>
#include <time.h>

#include "Scorer.h"

int main(void) {
    static float rows[$ROWS][SCORER_N_FEATURES];
    if (!fread(rows, sizeof rows, 1, fopen("rows", "rb"))) return 1;
    for (int pass = 0; pass < $PASSES; pass++) {
        struct timespec start, end;
        double total = 0;
        clock_gettime(CLOCK_MONOTONIC, &start);
        for (int i = 0; i < $ROWS; i++) {
            float margins[SCORER_N_MARGINS];
            Scorer_predict_margin(rows[i], margins);
            total += margins[0];
        }
        clock_gettime(CLOCK_MONOTONIC, &end);
        printf("%.0f %.17g\n", (end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec), total);
    }
    return 0;
}
