"""The numbers by which `s_setreg` and `s_getreg` name hardware registers."""

MODE, STATUS, TRAPSTS, SCRATCH_BASE_LOW, SCRATCH_BASE_HIGH = 1, 2, 3, 20, 21

NUMBERS = {
    **{"MODE": MODE, "STATUS": STATUS, "TRAPSTS": TRAPSTS, "HW_ID": 4, "GPR_ALLOC": 5},
    **{"LDS_ALLOC": 6, "IB_STS": 7, "SH_MEM_BASES": 15, "TBA_LO": 16, "TBA_HI": 17},
    **{"TMA_LO": 18, "TMA_HI": 19, "SCHED_MODE": 26},
    **dict.fromkeys(("FLAT_SCR_LO", "SCRATCH_BASE_LO"), SCRATCH_BASE_LOW),
    **dict.fromkeys(("FLAT_SCR_HI", "SCRATCH_BASE_HI"), SCRATCH_BASE_HIGH),
}
