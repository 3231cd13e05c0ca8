/* What a test image can do on an emulated board. It defines run(). */
#include <stddef.h>
#include <stdint.h>

#if defined(__AVR_HAVE_ELPM__)
#include <avr/pgmspace.h>
#define IN_FLASH PROGMEM
#define ADDRESS(table) pgm_get_far_address(table)
#elif defined(__AVR__)
#include <avr/pgmspace.h>
#define IN_FLASH PROGMEM
#define ADDRESS(table) ((uintptr_t)(table))
#else
#define IN_FLASH
#define ADDRESS(table) ((uintptr_t)(table))
#endif

void run(void);

/* Copies floats from flash, and returns the address after them. */
uint32_t load(float *values, uint32_t address, size_t count);
void put(uint32_t word);
void put_floats(const float *values, size_t count);

/* Cycles on AVR; on Cortex-M, instructions. */
void start_clock(void);
uint32_t read_clock(void);

#if defined(__AVR__)
#define STACK_END() ((volatile uint8_t *)SP + 1)
#else
#define STACK_END() ({ volatile uint8_t *sp; __asm__ volatile("mov %0, sp" : "=r"(sp)); sp; })
#endif

/* Puts the bytes of stack that the calls take, up to `most`. */
#define PUT_STACK_OF(most, calls) do { \
    volatile uint8_t *const end = STACK_END(), *at; \
    for (at = end - (most); at < end; at++) *at = 0xa5; \
    calls; \
    for (at = end - (most); *at == 0xa5;) at++; \
    put(end - at); \
} while (0)
