#include "kernels/core/launch.h"

const char *launch_type_option(acld_dtype dtype)
{
    static const char *const options[DTYPE_COUNT] = {
        [ACLD_U8] = "-DT=uchar",   [ACLD_I8] = "-DT=char",    [ACLD_U16] = "-DT=ushort",
        [ACLD_I16] = "-DT=short",  [ACLD_U32] = "-DT=uint",   [ACLD_I32] = "-DT=int",
        [ACLD_I64] = "-DT=long",   [ACLD_F16] = "-DT=half",   [ACLD_F32] = "-DT=float",
        [ACLD_F64] = "-DT=double", [ACLD_BOOL] = "-DT=uchar",
    };
    return options[dtype];
}
