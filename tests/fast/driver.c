/* Scores each model that models.h lists, in batches of many sizes, and prints what differs from
 * XGBoost. Link with --wrap=malloc: a second pass runs with no heap. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void batch_function(const float *, size_t, float *);
typedef void row_function(const float *, float *);

static int heap_is_full, faults;

void *__real_malloc(size_t size);
void *__wrap_malloc(size_t size) {
    return heap_is_full ? NULL : __real_malloc(size);
}

/* Of exactly this size, so that a sanitizer sees any access beyond it. */
static float *floats(size_t count) {
    return (float *)__real_malloc(count * sizeof(float));
}

static float *read_floats(const char *path, size_t count) {
    FILE *file = fopen(path, "rb");
    float *values = floats(count);
    if (!file || fread(values, sizeof(float), count, file) != count) exit(2);
    fclose(file);
    return values;
}

static void compare(const float *a, const float *b, size_t count, const char *path, const char *what, size_t n) {
    if (count && memcmp(a, b, count * sizeof(float))) {
        printf("%s: %s differ in %zu rows%s\n", path, what, n, heap_is_full ? " with no heap" : "");
        faults++;
    }
}

static void check(const char *path, size_t n_rows, size_t n_features, size_t n_margins, size_t n_outputs,
                  batch_function *margin_batch, batch_function *predict_batch, row_function *predict) {
    static const size_t counts[] = {0, 1, 2, 15, 17, 63, 64, 65, 257, 511, 512, 513, 560, 1023, 1100};
    float *all = read_floats(path, n_rows * (n_features + n_margins));
    for (size_t c = 0; c < sizeof counts / sizeof *counts && counts[c] <= n_rows; c++) {
        const size_t n = counts[c], first = n_rows - n;
        float *rows = floats(n * n_features), *margins = floats(n * n_margins);
        float *outputs = floats(n * n_outputs), *by_row = floats(n * n_outputs);
        memcpy(rows, all + first * n_features, n * n_features * sizeof(float));
        for (size_t i = 0; i < n; i++) predict(rows + i * n_features, by_row + i * n_outputs);
        for (int pass = 0; pass < (n == 513 ? 2 : 1); pass++) {
            memset(margins, 0xff, n * n_margins * sizeof(float));
            memset(outputs, 0xff, n * n_outputs * sizeof(float));
            heap_is_full = pass;
            margin_batch(rows, n, margins);
            predict_batch(rows, n, outputs);
            compare(margins, all + n_rows * n_features + first * n_margins, n * n_margins, path, "margins", n);
            compare(outputs, by_row, n * n_outputs, path, "predictions", n);
            heap_is_full = 0;
        }
        free(rows), free(margins), free(outputs), free(by_row);
    }
    free(all);
    printf("checked %s\n", path);
}

#include "models.h"

int main(void) {
    check_all();
    return faults != 0;
}
