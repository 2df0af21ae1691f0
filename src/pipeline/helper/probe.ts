export { checkModel } from '../../host/requests.ts';
