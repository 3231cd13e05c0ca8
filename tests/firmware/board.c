#include "board.h"

#if defined(__AVR__)
#include <avr/interrupt.h>

#if defined(__AVR_HAVE_ELPM__)
#define WORD_AT(address) pgm_read_dword_far(address)
#else
#define WORD_AT(address) pgm_read_dword((uint16_t)(address))
#endif

static volatile uint16_t overflows;

ISR(TIMER1_OVF_vect) {
    overflows++;
}

void start_clock(void) {
    TIMSK1 = 1 << TOIE1;
    TCCR1B = 1 << CS10;
    sei();
}

uint32_t read_clock(void) {
    uint16_t high, low;
    do {
        high = overflows;
        low = TCNT1;
    } while (high != overflows);
    return (uint32_t)high << 16 | low;
}

/* The simulator takes characters as fast as they come. */
static void print(const char *text) {
    UCSR0B = 1 << TXEN0;
    while (*text) UDR0 = *text++;
}

int main(void) {
    run();
    print("finished\n");
    cli();
    __asm__ volatile("sleep");
}
#else
#define WORD_AT(address) (*(const uint32_t *)(address))
#define REGISTER(address) (*(volatile uint32_t *)(address))
#define SYSTICK_MHZ (__ARM_ARCH == 6 ? 16 : 25)

enum { WRITE_TEXT = 4, EXIT = 0x18, FINISHED = 0x20026 };

static void semihost(int operation, const void *argument) {
    register int r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

static void print(const char *text) {
    semihost(WRITE_TEXT, text);
}

void start_clock(void) {
    REGISTER(0xe000e014) = 0xffffff;
    REGISTER(0xe000e010) = 5;
    while (!REGISTER(0xe000e018)) {}
}

/* Each instruction takes a nanosecond. */
uint32_t read_clock(void) {
    return (uint32_t)((uint64_t)(0xffffff - REGISTER(0xe000e018)) * 1000 / SYSTICK_MHZ);
}

static void stop(void) {
    semihost(EXIT, (const void *)FINISHED);
}

static void reset(void) {
#if defined(__ARM_FP)
    REGISTER(0xe000ed88) |= 0xf << 20;
#endif
    run();
    print("finished\n");
    stop();
}

extern char stack_top[];
static const void *const vectors[] __attribute__((section(".vectors"), used)) = {
    stack_top, reset, stop, stop,
};
#endif

typedef union {
    float value;
    uint32_t bits;
} number;

uint32_t load(float *values, uint32_t address, size_t count) {
    for (size_t i = 0; i < count; i++, address += 4) {
        values[i] = (number){.bits = WORD_AT(address)}.value;
    }
    return address;
}

void put(uint32_t word) {
    char text[11];
    text[0] = '#';
    for (int i = 8; i > 0; i--, word >>= 4) text[i] = "0123456789abcdef"[word & 15];
    text[9] = '\n';
    text[10] = 0;
    print(text);
}

void put_floats(const float *values, size_t count) {
    for (size_t i = 0; i < count; i++) put((number){.value = values[i]}.bits);
}
