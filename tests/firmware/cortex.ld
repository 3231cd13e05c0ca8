MEMORY {
    flash : ORIGIN = 0, LENGTH = 4M
    ram : ORIGIN = 0x20000000, LENGTH = 256K
}

SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) *(.ARM.exidx*) } > flash
    /* The emulator loads these, so nothing has to copy or clear them. */
    .data : { *(.data*) *(.bss*) } > ram
    stack_top = ORIGIN(ram) + LENGTH(ram);
}
