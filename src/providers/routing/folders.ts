export { expandHome, FolderSet } from '../../platform/folders.ts';
