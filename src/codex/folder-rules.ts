/** The shim no longer asks the gateway. */
export const folderRulesEndpoint = (_choiceFor: (folder: string) => unknown) => ({});
