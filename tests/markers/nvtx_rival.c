/* Another tool for NVTX, which accepts its calls and ignores them. */
int InitializeInjectionNvtx2(const void *(*export_table)(unsigned id))
{
    return export_table != 0;
}
