/* An exported HIP function that does whatever the test says. */
int (*mock_free)(void *address);

int hipFree(void *address)
{
    return mock_free(address);
}
