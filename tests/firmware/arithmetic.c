/* Holds the integer arithmetic of compact scorers to this machine's floats and C library. */
#include <math.h>
#include <stdio.h>

#include "linear.c"
#include "expectiles.c"

#if defined(__GLIBC__)
#define EXP_ULP 0
#else
#define EXP_ULP 1
#endif

static uint32_t random_word(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(state >> 32);
}

/* Often with few digits, which makes ties, and often at either end of the range. */
static float random_float(void) {
    static const uint32_t digits[] = {0x807fffff, 0x807fffff, 0x80700007, 0x80400001, 0x80000000};
    static const uint32_t lowest[] = {0, 0, 100, 115, 224};
    const uint32_t range = random_word() % 6;
    const uint32_t exponent = range == 5 ? random_word() % 256 : lowest[range] + random_word() % 32;
    return linear_float((random_word() & digits[random_word() % 5]) | exponent << 23);
}

static int wrong;

static void check(const char *operation, float a, float b, float actual, float expected, int ulp) {
    const int64_t distance = (int64_t)linear_bits(actual) - linear_bits(expected);
    if ((isnan(expected) ? !isnan(actual) : distance < -ulp || distance > ulp) && wrong++ < 10) {
        printf("%s(%a, %a) is %a, not %a\n", operation, a, b, actual, expected);
    }
}

int main(void) {
    for (long i = 0; i < 2000000; i++) {
        const float a = random_float(), b = random_float(), part = fabsf(a), whole = fabsf(b);
        check("add", a, b, linear_add(a, b), a + b, 0);
        check("less", a, b, linear_less(a, b), a < b, 0);
        check("exp", a, 0, linear_exp(a), expf(a), EXP_ULP);
        if (!isnan(a) && isfinite(b)) {
            check("multiply", a, b, linear_multiply(a, b), a * b, 0);
        }
        if (part <= 1 && whole >= 1 && isfinite(whole)) {
            check("divide", part, whole, linear_divide(part, whole), part / whole, 0);
        }
        if (part <= 1 && i % 16 == 0) {
            check("log1p", part, 0, expectiles_log1p(part), (float)log1p(part), 1);
        }
    }
    return wrong != 0;
}
